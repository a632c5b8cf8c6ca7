"""What loggers call the parts of a transition. Each entry is a name's key: its words in lower case, joined."""

from tuil_core.base.names import words

OWN = "tuil"  # `record` puts it before a column whose usual name a feature has


def _keys(stems: str, endings: str = "") -> frozenset[str]:
    return frozenset(stem + ending for stem in stems.split() for ending in ("", *endings.split()))


OBSERVATION = ("obs", "observations", "observation", "states", "state")
ACTION = _keys("action act", "s") | _keys("actiontaken chosenaction selectedaction")
ACTION_NUMBERS = _keys("value id index idx number num code")  # after the action's own name
ACTION_NAMES = _keys("name label word text str")
REWARD = _keys("reward rew rwd stepreward immediatereward", "s")
ENDS = _keys(
    "done terminal terminated termination truncated truncation timeout isdone isterminal isterminated istruncated "
    "islast episodeend episodedone endofepisode episodeover gameover timelimittruncated trunc term",
    "s flag",
)
GOES_ON = _keys("notdone nonterminal notterminal", "s")
STARTS = _keys("episodestart isfirst newepisode", "s")
EPISODE = _keys("episode ep eps traj trajectory rollout", "s id ids idx index no nr num number")
STREAM = frozenset(stem + ending for stem in ("env", "worker", "run") for ending in ("id", "idx", "index"))
STEP = _keys(
    "step timestep t frame tick iteration iter globalstep totalstep episodestep envstep stepinepisode",
    "s id idx index no nr num number count",
)
STAMP = frozenset(
    {"timestamp", "timestamps", "datetime", "date", "utc", "unixtime", "walltime"}
)  # as any word of a name
CLOCK = frozenset({"time", "ts", "t", "clock", "epoch", "elapsed", "seconds", "ms", "millis", "at", "unix"})
ROW = _keys("row record sample entry line serial seq sequence transition", "id no nr num number index") | _keys(
    "id index idx i n no nr # uuid guid key level0. indexlevel0."
)

# These say something only in a table that is plainly a log of transitions.
LATER = _keys(
    "return ret returntogo rtg episodereturn totalreturn cumulativereturn discountedreturn discount "
    "advantage success issuccess episodelength",
    "s",
)
POLICY = _keys("logprob logp logit qvalue valueestimate vf vfpred actiondistinput", "s")
SETUP = _keys("seed info", "s")

NEXT = frozenset({"next", "nxt", "prime", "successor"})  # words that mark the next state
MAYBE_NEXT = frozenset({"new", "after", "post", "tp", "plus"})
NOW = frozenset({"t", "current", "curr", "cur", "old", "before", "pre"})
EARLIER = frozenset({"prev", "previous", "last", "lag", "lagged", "prior", "past", "tm", "yesterday"})


def role_words(name: str) -> tuple[str, ...]:
    """A name's words without tuil's own prefix, and without the `t` of `reward_t`."""
    parts = words(name)
    while len(parts) > 1 and parts[0] == OWN:
        parts = parts[1:]
    return parts[:-1] if len(parts) > 1 and parts[-1] == "t" else parts


def role_key(name: str) -> str:
    return "".join(f"{word}." if word.isdecimal() else word for word in role_words(name)) or name
