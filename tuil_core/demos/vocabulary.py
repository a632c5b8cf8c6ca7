"""What loggers call the parts of a transition. Each entry is a name's key: its words in lower case, joined."""

from tuil_core.base.names import words

OWN = "tuil"  # `record` puts it before a column whose usual name a feature has
_NUMBERED = "s id ids idx index no nr num number"


def _keys(stems: str, endings: str = "") -> frozenset[str]:
    return frozenset(stem + ending for stem in stems.split() for ending in ("", *endings.split()))


ACTION = _keys("action act", "s buf") | _keys("actiontaken chosenaction selectedaction")
ACTION_NUMBERS = _keys("value id index idx number num code")  # after the action's own name
ACTION_NAMES = _keys("name label word text str")
REWARD = _keys("reward rew rwd stepreward immediatereward", "s buf")
RETURN = _keys("returntogo rtg episodereturn epreturn episodicreturn discountedreturn", "s")
ENDS = _keys(
    "done terminal terminated termination truncated truncation timeout isdone isterminal isterminated istruncated "
    "islast episodeend episodedone endofepisode episodeover gameover timelimittruncated",
    "s flag buf",
)
GOES_ON = _keys("notdone nonterminal notterminal", "s")
STARTS = _keys("episodestart isfirst newepisode", "s")
EPISODE = _keys("episode ep traj trajectory rollout", _NUMBERED) - {"eps"}
STREAM = _keys("env worker run", "id idx index") - _keys("env worker run")
STEP = _keys("step timestep t k frame tick iteration iter", _NUMBERED + " count inepisode")
STEP |= _keys("globalstep totalstep episodestep epstep envstep", "s")
ROW = _keys("row record sample entry line serial seq sequence transition", "id no nr num number index")
ROW |= _keys("id index idx i n no nr # uid uuid guid key pk counter level0. indexlevel0.")

# These are single words of a name.
STAMP = _keys("timestamp timestamps stamp datetime date utc unixtime walltime")
CLOCK = _keys("time ts t clock epoch elapsed seconds secs sec ms millis nanos at unix when logged")
DURATION = _keys("left remaining since until to of")

# These say something only in a log of decisions, and not in any labelled table.
LATER = _keys("return ret totalreturn cumulativereturn discount advantage tderror success issuccess episodelength", "s")
POLICY = _keys("logprob logp logit qvalue valueestimate vf vfpred actiondistinput", "s")
SETUP = _keys("seed info epsilon", "s")

# These need more evidence: an episode's rows stand together, and an outcome stands behind the action.
MAYBE_EPISODE = _keys("eps trial run game session match", _NUMBERED)
MAYBE_ENDS = _keys("d end ended finished final last eoe absorbing over reset term trunc")
MAYBE_OUTCOME = _keys("r g return score cost payoff penalty profit value prob q", "s")

# What a name gains when it is that of the next state, or of an earlier one.
NEXT = _keys("next nxt prime successor succ")
MAYBE_NEXT = _keys("new after post tp1 plus1 future")
TERSE_NEXT = _keys("n p 1 2")  # as in ns, sp and obs2
NOW = _keys("t current curr cur old before pre")
EARLIER = _keys("prev previous last lag lagged prior past tm yesterday")


def role_words(name: str) -> tuple[str, ...]:
    """A name's words without tuil's own prefix, and without the `t` of `reward_t`."""
    parts = words(name)
    while len(parts) > 1 and parts[0] == OWN:
        parts = parts[1:]
    return parts[:-1] if len(parts) > 1 and parts[-1] == "t" else parts


def suffix(parts: tuple[str, ...], stem: tuple[str, ...]) -> str:
    """What a name's words add to those of another, if they start with them."""
    return "".join(parts[len(stem) :]) if parts[: len(stem)] == stem else ""


def role_key(name: str) -> str:
    return "".join(f"{word}." if word.isdecimal() else word for word in role_words(name)) or name
