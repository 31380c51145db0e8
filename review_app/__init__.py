"""Where people read runs, review them and set a project up."""
