"""The audit finds planted faults, names them, and finds none in a sound expert."""

import numpy as np
import pytest
from helpers import AGENTS, FIXTURES, on, plain_schema, planted, simulator_of

import tuil_core
from tuil_core import Debugger
from tuil_core.base.progress import drain
from tuil_core.experts.load import load_expert
from tuil_core.explanation.auditing.boxes import Boxes
from tuil_core.explanation.auditing.stability import stability
from tuil_core.tree import Leaf, Tree
from tuil_core.tree.text import rule_text

PLANTED = FIXTURES / "planted.py"
SOUND_TREE = (on(0, -0.2), Leaf(1), on(0, 0.2), on(1, 0), Leaf(3), Leaf(2), Leaf(0))
COPIED = (*SOUND_TREE[:-1], on(0, 0.4), Leaf(0), on(0, 0.7), on(1, 0.1), Leaf(0), on(1, 0.6), Leaf(1), *[Leaf(0)] * 2)


def docking(expert, nodes=SOUND_TREE):
    names = {"feature_names": "x,y,[/red]<noise>", "action_names": "west,east,south,north"}
    return planted(f"{PLANTED}:Docking", *nodes, expert=f"{PLANTED}:{expert}", validation_episodes=5, **names)


def audit(run, **options):
    return tuil_core.audit(run, jobs=1, **options)


def subjects(found, kind):
    return [finding.subject for finding in found.findings if finding.kind == kind]


def test_a_sound_expert_has_no_findings():
    found = audit(docking("sound"))
    assert found.findings == [] and found.regions == [] and found.failures.failed == 0
    assert [leaf.agreement for leaf in found.leaves] == [1] * 4
    assert sum(leaf.tree_share for leaf in found.leaves) == pytest.approx(1)
    assert [feature.role for feature in found.features] == ["needed", "needed", "unused"]


@pytest.mark.parametrize(("expert", "role"), [("misled", "harmful"), ("distracted", "irrelevant")])
def test_it_names_a_feature_that_should_not_be_used(expert, role):
    found = audit(docking(expert))
    assert subjects(found, "feature") == ["[/red]<noise>"]
    (noise,) = (feature for feature in found.features if feature.fault)
    assert (noise.role, noise.tree) == (role, 0) and noise.agent > 0.1
    assert "&lt;noise&gt;" in found._repr_html_() and "<noise>" not in found._repr_html_()


@pytest.mark.parametrize("nodes", [SOUND_TREE, COPIED], ids=["missed", "copied"])
def test_it_names_a_region_of_wrong_actions(nodes):
    found = audit(run := docking("locally_wrong", nodes))
    (region,) = (region for region in found.regions if region.fault)
    assert region is found.regions[0] and subjects(found, "region") == [region.rule]
    assert [*region.ranges["x"], *region.ranges["y"]] == pytest.approx([0.4, 0.7, 0.1, 0.6], abs=0.11)
    assert (region.agent_action, region.copied) == ("east", nodes == COPIED)
    assert region.other_action in ("west", "south")  # both lead home
    (debugger := Debugger(run)).load_agent(region.case.seed)
    assert debugger.episode.actions[region.case.step] == 1


def test_it_names_a_wrong_cell_of_a_grid():
    def expert(state):
        return 0 if state == 36 else 2 if state == 35 else 3 if state == 30 else 1

    run = planted("CliffWalking-v1", on(0, 2), on(1, 5), Leaf(1), Leaf(3), Leaf(0), expert=expert, max_steps=16)
    assert subjects(audit(run, expert=expert), "region") == ["row = 2 and column = 6"]


def test_it_names_the_starts_that_fail():
    found = audit(run := docking("doomed"))
    (starts,) = found.failures.starts
    assert subjects(found, "starts") == [starts.rule] and list(starts.ranges) == ["x"]
    assert starts.ranges["x"] == (None, pytest.approx(-0.8, abs=0.02))
    assert (starts.failing, starts.failing_elsewhere, starts.tree_failing) == (1, 0, 0)
    assert all(feature.agent is None for feature in found.features) and found.notes
    (debugger := Debugger(run)).load_agent((worst := found.failures.worst[0]).seed)
    assert debugger.episode.total == worst.agent_return < worst.tree_return


def test_memory_that_few_starts_show_is_noticed():
    class Rare:
        def reset(self):
            self.first = None

        def __call__(self, observation):
            self.first = observation[0] if self.first is None else self.first
            return int(observation[2] + 0.3 * observation[3] > 0 or self.first > 0.045)

    assert drain(load_expert(Rare(), simulator_of("CartPole-v1"))).in_order


def test_the_trees_own_mistakes_are_ranked_by_cost_and_are_no_findings():
    stuck = (on(0, -0.2), on(1, 0.8), Leaf(1), Leaf(2), on(0, 0.2), *SOUND_TREE[3:6], on(1, -0.8), Leaf(1), Leaf(0))
    found = audit(docking("sound", stuck))
    costly, harmless = found.regions
    assert (costly.other_action, harmless.other_action) == ("east", "south") and not found.findings
    assert costly.effect.real and costly.effect.mean < harmless.effect.mean == 0


def test_continuous_actions_and_a_python_expert():
    def expert(observation):
        return [2.0 if observation[2] >= 0 else -2.0]

    run = planted("Pendulum-v1", on(2, 0), Leaf((-2,)), Leaf((1,)), expert=expert, max_steps=10)
    alone = audit(run)
    assert alone.failures is None and "not examined" in alone.summary and "expert=" in alone.notes[0]
    found = audit(run, expert=expert)
    regions = [(region.rule, region.agent_action, region.other_action) for region in found.regions]
    assert ("angular_velocity > 0", "torque = 2", "torque = 1") in regions
    assert [feature.agent > 0 for feature in found.features] == [True, False, False]


def test_a_box_is_found_where_no_single_feature_shows_it():
    states = np.random.default_rng(0).uniform(-1, 1, (5_000, 3)).astype(np.float32)
    hits = (np.abs(states[:, 0]) <= 0.2) & (states[:, 2] > 0.7)
    boxes = Boxes(schema := plain_schema(), states, hits ^ (np.arange(len(states)) % 40 == 0)).best(3)
    assert [rule_text(box, schema) for box in boxes] == ["-0.2 < x ≤ 0.2 and z > 0.7"]


def test_parts_come_back_by_what_they_do():
    states, schema = np.random.default_rng(0).normal(size=(999, 3)).astype(np.float32), plain_schema()
    tree = Tree(schema, (on(0, 0), Leaf(0), on(1, 0), Leaf(2), Leaf(-1)))
    others = {1: tree.with_node(0, on(0, 0.02)), 2: Tree(schema, (on(0, 0), Leaf(0), Leaf(2)))}
    assert {node.node: node.count for node in stability(tree, others, states).nodes} == {0: 2, 1: 2, 2: 1, 3: 2, 4: 1}


def test_the_command_saves_a_page_and_trains_other_seeds(tuil, tmp_path):
    small = {"algo": "bc", "max_nodes": 3, "max_steps": 5, "validation_episodes": 5, "test_episodes": 5}
    run = tuil_core.train(env="MountainCar-v0", expert=f"{AGENTS}:pump", **small)
    code, found, _ = tuil("audit", run.path, "--seeds", 2, "--output", "page.html", "--jobs", 1, "--json")
    assert code == 0 and found["stability"]["seeds"] == [1, 2] and len(tuil_core.list_runs()) == 1
    page = (tmp_path / "page.html").read_text("utf-8")
    assert found["summary"] in page and "2 of 2" in page and "<script" not in page and "src=" not in page
    assert tuil("audit", run.path, "--output", "page.html")[0] == tuil("audit", run.path, "-o", "page.csv")[0] == 2


def test_a_log_gives_what_its_rows_show(tuil, tmp_path):
    rows = np.random.default_rng(0).uniform(size=(900, 2))
    actions = (rows[:, 0] > 0.5) | (rows[:, 1] > 0.8)
    np.savetxt("log.csv", np.column_stack([rows, actions]), "%.4g", ",", header="a,b,action", comments="")
    code, out, _ = tuil("audit", tuil_core.train(demos="log.csv", max_nodes=3).path)
    assert code == 0 and "no environment" in out and "not examined" in out
    assert "a ≤ 0.5 and b > 0.8: the agent takes" in out


def test_a_foreign_run_needs_trust(tuil):
    run = docking("sound")
    (foreign := run.path.with_name("foreign")).mkdir()
    (foreign / "run.json").write_bytes((run.path / "run.json").read_bytes())
    code, _, err = tuil("audit", foreign)
    assert code == 2 and "--trust" in err


def test_an_explanation_is_marked_where_the_agent_disagrees(tuil):
    run = docking("locally_wrong")
    assert "Not the agent's reason: the agent takes east" in tuil("explain", run.path, "--state", "0.5,0.3,0")[1]
    agreed = tuil_core.explain(run, [0.5, 0.9, 0])
    assert agreed.agent_agrees and not agreed.caveat
