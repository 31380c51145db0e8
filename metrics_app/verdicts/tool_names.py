"""Whether a tool reads, writes or hands over, as far as its name and description say."""

import re
from functools import lru_cache
from itertools import pairwise

from metrics_app.verdicts.wording import words
from traces_app.vocabulary import ToolRole

DESCRIPTION_READ = 300

THINKING = words("think thinking thought reason reasoning reflect scratchpad plan todo todos")
WAITING = words("sleep wait")
TESTING = words("test tests pytest unittest lint linter typecheck")

# A name that starts with one of these leaves no doubt, so the description is not consulted.
_PLAIN_READS = words("get list read search find lookup fetch retrieve view show describe")
_PLAIN_WRITES = words("create update delete remove add set send write edit modify cancel save")
READ_VERBS = _PLAIN_READS | words("""
    look query check inspect count calculate calc compute estimate convert validate verify compare
    analyze analyse browse visit scrape crawl grep glob ls cat head select peek poll preview
    summarize summarise translate classify extract parse detect diagnose recommend suggest explain
    ask is has can load download track ping scan explore evaluate locate identify recall research
""")
# These are nouns too: `issue_refund` writes, but `issue_search` reads.
_WRITE_VERBS_OR_NOUNS = words("""
    post change book issue store transfer commit share mark place patch exchange charge grant
    order schedule refund return purchase deposit email message release trade archive upgrade
    deploy build import log record file pay start stop
""")
_WRITE_VERBS = (
    _PLAIN_WRITES
    | _WRITE_VERBS_OR_NOUNS - words("file log record message email order build")
    | words("""
    put reserve make apply insert append replace move rename upload submit approve reject enable
    disable toggle reset restart publish push merge assign invite close clear install uninstall
    click revoke buy sell withdraw register subscribe unsubscribe enroll activate deactivate
    suspend resume pause lock unlock block unblock reschedule renew redeem notify reply forward
    upsert drop destroy terminate kill restore revert rollback reboot migrate provision attach
    downgrade checkin checkout
    """)
)
_READ_NOUNS = words("""
    status info information details history weather forecast calculator retriever finder reader
    viewer checker locator tracker search lookup list count price prices rate rates hours stats
    statistics availability policy
""")
# These say "read" only in a name without a verb: `post_summary` writes.
_WEAK_READ_NOUNS = words("""
    time date balance docs documentation faq kb knowledge wikipedia wiki results summary report
    screenshot snapshot logs metrics diff math multiply divide subtract sum think
""")
_PEOPLE = words("human humans operator supervisor specialist representative person staff live")
_HANDING = words("transfer handoff handover hand route forward connect contact request call talk")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_DESCRIPTION_OPENING = re.compile(
    r"\W{0,5}(?:(?:use |call )?(?:this |a )?(?:tool |function )?"
    r"(?:(?:is used|can be used|allows you|lets you|will) )?(?:to |that )?)([a-z]+)"
)
_SAYS_READ_ONLY = re.compile(r"(?:^|[.(] ?|\bis )read-only[.),;]|\bno side.effects\b")


def name_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def own_words(name: str) -> list[str]:
    """The words of a tool's name, without an MCP server's prefix."""
    return name_words(name.rpartition("__")[2] or name)


def names_a_person(name: str) -> bool:
    return not _PEOPLE.isdisjoint(name_words(name))


@lru_cache(maxsize=4096)
def is_general(name: str) -> bool:
    """Whether the name leaves open what the tool does, as that of a file editor does."""
    parts = name_words(name)
    return _WRITE_VERBS.isdisjoint(parts) or parts[-1] in ("editor", "tool")


@lru_cache(maxsize=4096)
def role_by_name(name: str, description: str = "") -> ToolRole | None:
    """None where neither says what the tool does."""
    parts = own_words(name)
    named = _role_in_name(parts)
    is_plain = bool(parts) and (parts[0] in _PLAIN_READS or parts[0] in _PLAIN_WRITES)
    if is_plain or named is ToolRole.ESCALATE:
        return named
    return _role_in_description(description.lower(), parts) or named


def _role_in_name(parts: list[str]) -> ToolRole | None:
    if not THINKING.isdisjoint(parts) and (len(parts) == 1 or "thinking" in parts):
        return ToolRole.READ
    if any(first in ("and", "or") and then in _WRITE_VERBS for first, then in pairwise(parts)):
        return ToolRole.WRITE  # find_and_replace
    hands_over = not _HANDING.isdisjoint(parts) and not _PEOPLE.isdisjoint(parts)
    ends_as_a_read = bool(parts) and parts[-1] in _READ_NOUNS
    for word, following in pairwise([*parts, ""]):
        if word == "check" and following in ("in", "out") and parts[-1] != "stock":
            return ToolRole.READ if ends_as_a_read else ToolRole.WRITE
        if word in READ_VERBS or word in WAITING:
            return ToolRole.READ
        if hands_over or word.startswith("escalat"):
            return ToolRole.ESCALATE
        may_be_a_noun = word in _WRITE_VERBS_OR_NOUNS and (
            ends_as_a_read or following in _PLAIN_READS
        )
        if word in _WRITE_VERBS and not may_be_a_noun:
            return ToolRole.WRITE
    says_read = any(w in _READ_NOUNS or w in _WEAK_READ_NOUNS or w in TESTING for w in parts)
    return ToolRole.READ if says_read else None


def _role_in_description(description: str, name: list[str]) -> ToolRole | None:
    """A description nearly always opens with its verb: "Returns the …", "Use this to book …"."""
    if _SAYS_READ_ONLY.search(description):
        return ToolRole.READ
    opening = _DESCRIPTION_OPENING.match(description)
    if opening is None:
        return None
    word = opening[1]
    forms = {word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)}
    if "return" in forms and "return" not in name:
        return ToolRole.READ
    if not forms.isdisjoint(READ_VERBS - {"check", "select", "load"}):  # "Checks a guest in"
        return ToolRole.READ
    if not forms.isdisjoint(_WRITE_VERBS_OR_NOUNS) and name and name[-1] in _READ_NOUNS:
        return None  # "Exchange rates for …"
    return None if forms.isdisjoint(_WRITE_VERBS) else ToolRole.WRITE
