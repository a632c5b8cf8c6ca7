import io
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnx
import pandas
import pytest
from helpers import ENVS, FIXTURES, POLE, simulator_of
from onnx import helper, numpy_helper

import tuil_core
from tuil_core import InputError
from tuil_core.base.errors import import_extra
from tuil_core.base.progress import drain
from tuil_core.envs.rollout import play
from tuil_core.experts.load import Reading, load_expert
from tuil_core.experts.pickles import read_records, to_array
from tuil_core.experts.qlearning import Recipe, recipe_for

SB3, PLAYED = FIXTURES / "sb3", FIXTURES / "sb3-played"
RETURNS = json.loads((PLAYED / "returns.json").read_text())
WEIGHTS = np.random.default_rng(0).normal(size=(4, 2)).astype(np.float32)
STATES = np.random.default_rng(1).normal(size=(7, 4)).astype(np.float32)


def expert_of(source, env, **reading):
    return drain(load_expert(str(source), simulator_of(env), Reading(**reading)))


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


@pytest.mark.parametrize("name", sorted(path.name for path in SB3.iterdir() if "refused" not in path.name))
def test_a_zip_acts_as_stable_baselines3_does(name):
    expected = np.load(SB3 / name / "expected.npz")
    env = str(expected["env"])
    actions = expert_of(SB3 / name / "model.zip", env).act(simulator_of(env).schema.encode(expected["states"]))
    assert actions == pytest.approx(expected["actions"], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "words"), [("lambda", "cannot reproduce.*ONNX"), ("recurrent", "file.py:model"), ("maskable", "masks")]
)
def test_an_unknown_architecture_is_refused(name, words):
    with pytest.raises(InputError, match=words):
        expert_of(SB3 / f"refused-{name}/model.zip", "Acrobot-v1")


@pytest.mark.parametrize(
    ("name", "env", "arguments"),
    [
        ("keys/model.zip", f"{ENVS}:InParts", {}),
        ("keys/model.zip", f"{ENVS}:InParts", {"order": "angle speed side"}),
        ("bytes/model.zip", f"{ENVS}:InBytes", {}),
        ("rewards-only/model.zip", "Pendulum-v1", {}),
        ("checkpoints/rl_model_30_steps.zip", "Pendulum-v1", {}),
        ("checkpoints/rl_model_60_steps.zip", "Pendulum-v1", {}),
    ],
)
def test_a_zip_earns_what_it_does_in_stable_baselines3s_loop(name, env, arguments):
    simulator = simulator_of(env, env_args=arguments, max_steps=20)
    earned = play(simulator, drain(load_expert(str(PLAYED / name), simulator)), np.array([0])).returns[0]
    assert earned == pytest.approx(RETURNS[name], rel=1e-5)


def test_statistics_that_merely_lie_nearby_are_not_applied():
    shutil.copy(SB3 / "ppo-normalised/vecnormalize.pkl", ".")
    shutil.copy(PLAYED / "plain/model.zip", ".")
    earned = play(simulator_of("Pendulum-v1", max_steps=20), expert_of("model.zip", "Pendulum-v1"), np.array([0]))
    assert earned.returns[0] == pytest.approx(RETURNS["plain/model.zip"], rel=1e-5)
    shutil.copy(PLAYED / "checkpoints/rl_model_30_steps.zip", "best_model.zip")
    with pytest.raises(InputError, match=r"nothing shows that vecnormalize.pkl is its own.*--vecnormalize"):
        expert_of("best_model.zip", "Pendulum-v1")
    assert expert_of("best_model.zip", "Pendulum-v1", vecnormalize="none").encode.statistics is None


def test_other_action_bounds_and_other_keys_are_refused():
    narrow = gym.wrappers.RescaleAction(gym.make("Pendulum-v1"), np.float32(-1), np.float32(1))
    with pytest.raises(InputError, match="bounds of -2 to 2, and the environment has -1 to 1"):
        expert_of(SB3 / "sac/model.zip", narrow)
    with pytest.raises(InputError, match="observes the keys side, speed, angle, and Pendulum-v1 gives one array"):
        expert_of(PLAYED / "keys/model.zip", "Pendulum-v1")


@pytest.mark.parametrize(("name", "env"), [("ppo-normalised", "Pendulum-v1"), ("dqn-normalised", "MountainCar-v0")])
def test_missing_statistics_stop_the_run(name, env):
    shutil.copy(SB3 / name / "model.zip", "model.zip")
    with pytest.raises(InputError, match="VecNormalize"):
        expert_of("model.zip", env)
    Path(env).mkdir()
    shutil.copy(SB3 / name / "vecnormalize.pkl", env)
    assert expert_of("model.zip", env).encode.statistics is not None


def test_a_zip_for_another_environment_is_refused():
    with pytest.raises(InputError, match="takes 6 numbers"):
        expert_of(SB3 / "dqn/model.zip", "CartPole-v1")


def test_no_pickle_in_an_experts_files_is_run():
    Path("stats.pkl").write_bytes(pickle.dumps(Trap()))
    np.save("table.npy", np.array([Trap()], dtype=object))
    with zipfile.ZipFile("model.zip", "w") as archive, zipfile.ZipFile(SB3 / "dqn/model.zip") as real:
        archive.writestr("data", real.read("data"))
        with zipfile.ZipFile(weights := io.BytesIO(), "w") as inner:
            inner.writestr("archive/data.pkl", pickle.dumps(Trap()))
        archive.writestr("policy.pth", weights.getvalue())
    for source, more in (("model.zip", {}), ("table.npy", {}), (SB3 / "dqn/model.zip", {"vecnormalize": "stats.pkl"})):
        with pytest.raises(InputError, match="not a readable"):
            expert_of(source, "Acrobot-v1", **more)
    assert not Path("sprung").exists()


def save_graph(nodes, outputs, batch="n", weights=WEIGHTS):
    given = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [batch, len(weights)])
    nodes = [helper.make_node("MatMul", ["x", "w"], ["q"]), *nodes]
    graph = helper.make_graph(
        nodes,
        "g",
        [given],
        list(map(helper.make_empty_tensor_value_info, outputs)),
        [numpy_helper.from_array(weights, "w")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7), "policy.onnx")
    return "policy.onnx"


@pytest.mark.parametrize("batch", ["n", 1, 3])
def test_onnx_with_any_batch_size_and_several_outputs(batch):
    nodes = [
        helper.make_node("ReduceMax", ["q"], ["value"], axes=[1]),
        helper.make_node("ArgMax", ["q"], ["action"], axis=1),
    ]
    assert (
        expert_of(save_graph(nodes, ["value", "action"], batch), "CartPole-v1").act(STATES)
        == (STATES @ WEIGHTS).argmax(1)
    ).all()


def test_onnx_probabilities_become_log_values():
    _, values = expert_of(save_graph([helper.make_node("Softmax", ["q"], ["p"])], ["p"]), "CartPole-v1").consult(STATES)
    assert np.ptp(values, axis=1) == pytest.approx(np.ptp(STATES @ WEIGHTS, axis=1), abs=1e-4)


@pytest.mark.parametrize(("rescale", "factor"), [(True, 2), (False, 1)])
def test_a_final_tanh_is_rescaled_only_on_request(rescale, factor):
    path = save_graph([helper.make_node("Tanh", ["q"], ["a"])], ["a"], weights=WEIGHTS[:3, :1])
    with pytest.raises(InputError, match="--onnx-rescale"):
        expert_of(path, "Pendulum-v1")
    assert expert_of(path, "Pendulum-v1", onnx_rescale=rescale).act(STATES[:, :3]) == pytest.approx(
        factor * np.tanh(STATES[:, :3] @ WEIGHTS[:3, :1]), abs=1e-5
    )


def test_onnx_that_samples_is_refused():
    with pytest.raises(InputError, match="at random"):
        expert_of(save_graph([helper.make_node("Multinomial", ["q"], ["a"])], ["a"]), "CartPole-v1")


def test_an_output_is_the_action_only_on_evidence():
    def two_outputs(name):
        return save_graph([helper.make_node("Neg", ["q"], [name])], ["q", name], weights=WEIGHTS[:3, :1] / 9)

    with pytest.raises(InputError, match=r"Any of the outputs q, other.*--onnx-output"):
        expert_of(two_outputs("other"), "Pendulum-v1")
    for name, flag in (("other", "other"), ("action", None)):
        actions = expert_of(two_outputs(name), "Pendulum-v1", onnx_output=flag).act(STATES[:, :3])
        assert actions == pytest.approx(-STATES[:, :3] @ WEIGHTS[:3, :1] / 9, abs=1e-5)


def test_onnx_with_statistics_nearby_needs_to_be_told():
    path = save_graph([], ["q"], weights=WEIGHTS[:3, :1] / 9)
    shutil.copy(SB3 / "ppo-normalised/vecnormalize.pkl", ".")
    with pytest.raises(InputError, match="may have been trained with VecNormalize"):
        expert_of(path, "Pendulum-v1")
    moments = read_records(Path("vecnormalize.pkl").read_bytes()).state["obs_rms"].state
    seen = (STATES[:, :3] - to_array(moments["mean"])) / np.sqrt(to_array(moments["var"]) + 1e-8)
    actions = expert_of(path, "Pendulum-v1", vecnormalize="vecnormalize.pkl").act(STATES[:, :3])
    assert actions == pytest.approx((seen.clip(-10, 10) @ WEIGHTS[:3, :1] / 9).clip(-2, 2), abs=1e-4)


@pytest.mark.parametrize(
    "save",
    [
        lambda table: np.savetxt("q.csv", table, delimiter=","),
        lambda table: np.savetxt("q.csv", table, header="left down right up"),
        lambda table: pandas.DataFrame(table).to_csv("q.csv"),
        lambda table: pandas.DataFrame(table).assign(state=range(16)).to_csv("q.csv", index=False),
        lambda table: pandas.DataFrame(table[:, ::-1], columns=["Up", "Right", "Down", "Left"])[::-1].to_csv(
            "q.csv", sep=";", decimal=",", index_label="state"
        ),
    ],
)
def test_a_q_table_as_text_with_forbidden_actions(save):
    table = np.random.default_rng(0).normal(size=(16, 4)) - 5
    table[np.arange(16), table.argmax(1)] = -np.inf
    save(table)
    expert, states = expert_of("q.csv", "FrozenLake-v1"), simulator_of("FrozenLake-v1").schema.encode(range(16))
    assert (expert.act(states) == table.argmax(1)).all()
    assert expert.true_values(expert.consult(states)[1]) == pytest.approx(table)
    run = tuil_core.train(env="FrozenLake-v1", expert="q.csv", algo="viper", iterations=3, max_nodes=31, samples=999)
    assert run.result.fidelity > 0.95


def test_q_tables():
    table, states = (
        np.random.default_rng(0).normal(size=(16, 4)),
        simulator_of("FrozenLake-v1").schema.encode(range(16)),
    )
    np.save("q.npy", table)
    assert (expert_of("q.npy", "FrozenLake-v1").act(states) == table.argmax(1)).all()
    np.savez("car.npz", q=np.array([[[1, 0, 0], [0, 0, 1]]]), low=[-1.2, -0.07], high=[0.6, 0.07])
    assert expert_of("car.npz", "MountainCar-v0").act(np.float32([[0, -0.01], [0, 0.01]])).tolist() == [0, 2]
    np.save("bare.npy", np.zeros((4, 4, 3)))
    with pytest.raises(InputError, match="where its bins"):
        expert_of("bare.npy", "MountainCar-v0")


def test_an_object_with_predict_is_an_expert(pole_run):
    run = tuil_core.train(**POLE | {"expert": pole_run.tree}, algo="dagger")
    assert run.result.fidelity > 0.95


@pytest.mark.parametrize(
    ("env", "level"),
    [("CartPole-v1", 495), ("MountainCar-v0", -110), ("Acrobot-v1", -90), ("Taxi-v4", 7.5), ("FrozenLake8x8-v1", 0.7)],
)
def test_the_built_in_expert_learns_once(env, level):
    simulator, expert = simulator_of(env), expert_of("qlearning", env)
    assert play(simulator, expert, np.arange(500) + 2**29).returns.mean() >= level
    assert list(load_expert("qlearning", simulator)) == []


def test_the_cache_tells_apart_maps_that_differ_far_from_the_start():
    for last in ("FFFFG", "GFFFF"):
        lake = {"desc": ["SFFFF", *["FFFFF"] * 3, last], "is_slippery": False}
        simulator = simulator_of("FrozenLake-v1", env_args=lake)
        assert play(simulator, drain(load_expert("qlearning", simulator)), np.array([0])).returns[0] == 1


def test_the_general_expert_differs_only_where_a_task_has_its_own_recipe():
    pole = simulator_of("CartPole-v1")
    assert recipe_for(pole, tuned=False) == Recipe() != recipe_for(pole, tuned=True)
    tuned, general = (expert_of(name, "FrozenLake-v1") for name in ("qlearning", "qlearning-general"))
    assert (general.name, general.digest) == ("qlearning-general", tuned.digest)


def test_a_damaged_cache_is_made_again(home):
    first = expert_of("qlearning", "FrozenLake-v1")
    (cached,) = (home / "cache/experts").iterdir()
    cached.write_bytes(cached.read_bytes()[:200])
    assert expert_of("qlearning", "FrozenLake-v1").digest == first.digest


def test_the_built_in_expert_says_when_the_state_is_too_large():
    with pytest.raises(InputError, match="too large for Q-learning"):
        expert_of("qlearning", "LunarLander-v3")


def test_a_missing_extra_gives_the_command():
    with pytest.raises(InputError, match=r'-m pip install "onnx>=.*" "onnxruntime'):
        import_extra("not_installed", "onnx", "This")
