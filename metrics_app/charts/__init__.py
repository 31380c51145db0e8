"""Charts as plain Plotly figures, which `static/js/charts.js` colours and draws."""
