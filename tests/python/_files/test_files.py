"""Saving and loading, against the safetensors package and the format as the manual defines it."""

import copy
import ctypes
import functools
import io
import json
import operator
import os
import pickle
import runpy
import shutil
import signal
import struct
import subprocess
import sys
import time
import zlib
from pathlib import Path

import hypothesis
import numpy as np
import pytest
import safetensors.numpy
from hypothesis import strategies as st

import rsgcore as rsg
from support import autoencoder, bits, examples, network, run_python, trained

FIXTURES = Path(__file__).parents[2] / "fixtures"
SCALING = {"x_shift": [1, 2, 3, 4, 5], "x_scale": [0.1, 1, 2, 3, 1 / 3]}
MODELS = {
    "plain": network([5, 3], bias=False, seed=2**64 - 1),
    "boxed": network([5, 70, 3], keep=[0.9, 0.7], box=0.1, metadata={"a": [1, 2.5, None]}),
    "normed": network([5, 7, 3], max_norm=[0.3, None], mask_per="weight", keep=0.8, loss="log"),
    "scaled": network([5, 1], output="linear", dtype="float64").replace(
        y_shift=[7], y_scale=[0.3], **SCALING
    ),
    "autoencoder": autoencoder(5, 4, keep=0.6, box=0.4, output="linear").replace(**SCALING),
}
NET = MODELS["boxed"]
OPTIONS = [
    {},
    {"optimizer": "adam", "schedule": rsg.schedules.Cosine(30), "weight_decay": 0.1},
    {"optimizer": "nesterov", "schedule": rsg.schedules.Power(0), "sampling": "shuffle"},
    {"optimizer": rsg.optimizers.Momentum(0.3), "jacobian_probes": "exact", "batch_size": 7},
    {"optimizer": "adamw", "schedule": rsg.schedules.Cosine(30, 9), "weight_decay": 0.1},
]


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def opened(data):
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return json.loads(header["__metadata__"]["rsgcore"]), safetensors.numpy.load(data)


def sealed(description, tensors):
    """A file that the safetensors package writes, with the checksum of docs/files.md."""
    description = {key: value for key, value in description.items() if key != "checksum"}
    total = zlib.crc32(canonical(description).encode())
    for name, values in sorted(tensors.items()):
        label = canonical([name, f"F{values.itemsize * 8}", values.shape])
        total = zlib.crc32(label.encode() + values.tobytes(), total)
    text = canonical(description | {"checksum": f"crc32:{total:08x}"})
    return safetensors.numpy.save(tensors, {"rsgcore": text})


@pytest.mark.parametrize("name", MODELS)
def test_a_model_comes_back_whole(name, tmp_path):
    net = trained(MODELS[name], rsg.Dataset(*examples(MODELS[name], 9)))
    net.save(path := tmp_path / "größe.safetensors")
    net.save(file := io.BytesIO())
    assert path.read_bytes() == file.getvalue() == net.to_bytes()
    sources = [
        path,
        str(path),
        net.to_bytes(),
        memoryview(net.to_bytes()),
        io.BytesIO(net.to_bytes()),
    ]
    copies = [copy.copy(net), copy.deepcopy(net), pickle.loads(pickle.dumps(net))]
    for twin in [*map(rsg.load, sources), *copies]:
        assert (repr(twin), bits(twin), twin.seed) == (repr(net), bits(net), net.seed)
        assert twin.metadata == net.metadata
        for column in ("x_shift", "x_scale", "y_shift", "y_scale", "x_lowest", "x_highest"):
            assert np.array_equal(getattr(twin, column), getattr(net, column))
        assert twin.to_bytes() == net.to_bytes()
    assert list(tmp_path.iterdir()) == [path]


def test_a_defaulted_loss_stays_defaulted():
    assert copy.copy(NET).replace(output="softmax").loss == "log"


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("name", MODELS)
def test_a_trainer_goes_on_with_the_same_bits(name, options):
    data = rsg.Dataset(*examples(MODELS[name], 9))
    trainer = rsg.Trainer(MODELS[name], learning_rate=0.1, threads=1, **options)
    trainer.run(data, 7)
    trainer.learning_rate = [0.01] * len(MODELS[name].weights)
    twins = [rsg.load(trainer.to_bytes(), threads=1), copy.copy(trainer)]
    twins.append(pickle.loads(pickle.dumps(trainer)))
    trainer.run(data, 7)
    for twin in twins:
        assert twin.updates == 7
        assert twin._options == trainer._options
        twin.run(data, 7)
        assert twin.to_bytes() == trainer.to_bytes()


@pytest.mark.parametrize("name", ["scaled", "autoencoder"])
def test_the_reference_saves_what_the_core_does(name):
    net, files = MODELS[name].replace(dtype="float64"), []
    for kind in (rsg.Trainer, rsg.reference.Trainer):
        trainer = kind(net, learning_rate=0.01, optimizer="adam", seed=0)
        trainer.run(rsg.Dataset(*examples(net, 9)), 3)
        trainer.step(*examples(net, 9, seed=1))
        files.append(opened(trainer.to_bytes()))
    (description, tensors), (twin_description, twin_tensors) = files
    assert description | {"checksum": 0} == twin_description | {"checksum": 0}
    for key in tensors | twin_tensors:
        np.testing.assert_allclose(tensors[key], twin_tensors[key], rtol=1e-9)


def test_runs_and_the_errors_that_carry_them_survive_pickling():
    x, y = examples(NET, 9)
    options = {"iterations": 20, "optimizer": "adam", "learning_rate": 0.1}
    jobs = [rsg.Job(NET, runs=2, select="loss", **options), rsg.Job(NET, rows=[99], **options)]
    with pytest.raises(ValueError, match="rows has 99") as caught:
        rsg.train_many(jobs, x, y)
    run, twin = caught.value.results[0], pickle.loads(pickle.dumps(caught.value)).results[0]
    assert twin.trainer().to_bytes() == run.trainer().to_bytes()
    assert twin.network in [each.network for each in twin.candidates]
    assert np.array_equal(twin.history.loss, run.history.loss)
    assert not twin.history.loss.flags.writeable
    assert type(pickle.loads(pickle.dumps(rsg.FileFormatError("why")))) is rsg.FileFormatError


def test_spoilt_weights_are_never_saved(tmp_path):
    trainer = rsg.Trainer(network([1, 1], output="linear"), learning_rate=1e30)
    trainer.save(path := tmp_path / "trainer")
    with pytest.raises(rsg.DivergenceError):
        trainer.step([[1e10]], [0])
    with pytest.raises(rsg.DivergenceError):
        trainer.save(path)
    assert rsg.load(path).updates == 0


def test_the_safetensors_package_reads_our_files_and_can_write_them(tmp_path):
    NET.save(tmp_path / "net")
    tensors = safetensors.numpy.load_file(tmp_path / "net")
    assert sorted(tensors) == ["biases.0", "biases.1", "weights.0", "weights.1"]
    assert np.array_equal(tensors["weights.0"], NET.weights[0])
    description, _ = opened(NET.to_bytes())
    assert bits(
        rsg.Network(**description["architecture"], seed=1).replace(biases=NET.biases)
    ) == bits(NET)
    assert rsg.load(sealed(description, tensors)).to_bytes() == NET.to_bytes()


@hypothesis.given(
    st.dictionaries(
        st.text(),
        st.recursive(
            st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e308, 1e308),
            lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
            max_leaves=10,
        ),
    )
)
def test_any_json_is_metadata(metadata):
    data = MODELS["plain"].replace(metadata=metadata).to_bytes()
    assert canonical(dict(rsg.load(data).metadata)) == canonical(metadata)
    assert opened(data)[0]["metadata"] == metadata


def test_metadata_is_read_only_and_follows_the_network():
    net = NET.replace(metadata={"labels": np.array(["a", "b"]), "size": np.float32(0.5)})
    net.metadata["labels"].append("c")
    with pytest.raises(TypeError):
        net.metadata["size"] = 1
    x, y = examples(net, 9)
    net = rsg.pretrain(net.standardized(x), x, iterations=1, learning_rate=0.01).network
    assert trained(net, rsg.Dataset(x, y)).metadata == {"labels": ["a", "b"], "size": 0.5}


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ([1], "must be a mapping"),
        ({1: 2}, "a key of metadata must be a string"),
        ({"a": [0, np.nan]}, r"metadata\['a'\]\[1\] is nan"),
        ({"a": {1, 2}}, "must be a JSON value, not set"),
        ({"a": "\ud800"}, "not Unicode"),
        ({"a": json.loads("[" * 32 + "]" * 32)}, "nested more than 32 deep"),
    ],
)
def test_bad_metadata_is_refused(metadata, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rsg.Network([2, 1], metadata=metadata)


def test_a_header_over_the_limit_is_not_written():
    with pytest.raises(ValueError, match="metadata is too large"):
        NET.replace(metadata={"a": "x" * 2**24}).to_bytes()


def test_the_range_is_that_of_all_the_rows_that_counted():
    rng = np.random.default_rng(0)
    net, x, more = network([300, 2]), rng.normal(size=(70, 600))[:, ::2], rng.normal(size=(5, 300))
    assert net.x_lowest is None
    trainer = rsg.Trainer(net, learning_rate=0.01)
    trainer.run(rsg.Dataset(x * 9, np.zeros(70)), 0)
    trainer.run(rsg.Dataset(x, np.zeros(70)).subset(slice(60)), 1)
    trainer = rsg.Trainer(trainer.network.replace(keep=0.5), learning_rate=0.01)
    trainer.step(np.float32(more), np.zeros(5), sample_weight=[1, 0, 1, 1, 0])
    seen = np.vstack([x[:60], np.float32(more)[[0, 2, 3]]])
    assert np.array_equal(trainer.network.x_lowest, seen.min(axis=0))
    assert np.array_equal(trainer.network.x_highest, seen.max(axis=0))
    with pytest.raises(ValueError, match="in order"):
        net.replace(x_lowest=seen.max(axis=0), x_highest=seen.min(axis=0))


def _header(text):
    return len(text).to_bytes(8, "little") + text


def _changed(tensors=(), **entries):
    description, own = opened(NET.to_bytes())
    kept = {name: each for name, each in (own | dict(tensors)).items() if each is not None}
    architecture = description["architecture"] | entries.pop("architecture", {})
    return sealed(description | entries | {"architecture": architecture}, kept)


BAD_FILES = {
    "cut short, at 0 bytes": b"",
    "not a safetensors file": b"name,value\n1,2\n",
    "cut short, inside its header": NET.to_bytes()[:50],
    "cut short: its tensors": NET.to_bytes()[:-1],
    "too long": NET.to_bytes() + b"\0",
    "checksum": NET.to_bytes()[:-4] + b"\0\0\0\0",
    "the limit is 16777216": b"\xff" * 8 + b"{",
    "nested more than 64 deep": _header(b'{"a":' + b"[" * 100_000),
    "repeated key": _header(b'{"a":1,"a":2}'),
    "not UTF-8": _header(b'{"\xc0\x80":1}'),
    "rsgcore did not write it": safetensors.numpy.save({"w": np.zeros(2)}),
    "version 2, .* upgrade rsgcore": _changed(version=2),
    r"weights.0 must be F32 of shape \[65536,60000\]": _changed(
        architecture={"widths": [60000, 65536, 3]}
    ),
    "keep is the probability": _changed(architecture={"keep": 2}),
    "lacks the tensor biases.1": _changed({"biases.1": None}),
    "unknown tensor other": _changed({"other": np.zeros(1)}),
    "NaN at row 0": _changed({"biases.1": np.full(3, np.nan, np.float32)}),
    "box=0.1 does not allow": _changed({"weights.0": np.ones((70, 5), np.float32)}),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(cause, tmp_path):
    (path := tmp_path / "bad.bin").write_bytes(BAD_FILES[cause])
    with pytest.raises(rsg.FileFormatError, match=f"bad.bin: .*{cause}"):
        rsg.load(path)


def _with_entry(path, value):
    """A trainer's file, with one entry of its description set."""
    trainer = rsg.Trainer(NET, learning_rate=0.1, **OPTIONS[2])
    description, tensors = opened(trainer.to_bytes())
    *parents, key = path.split(".")
    functools.reduce(operator.getitem, parents, description)[key] = value
    return sealed(description, tensors)


NAMED = ["kind", "trainer.sampling", "trainer.update", "trainer.jacobian_probes"]
NAMED += [f"architecture.{key}" for key in ("activation", "output", "loss", "mask_per", "dtype")]
NAMED += ["trainer.optimizer.name", "trainer.schedule.name"]
FROM_A_LATER_RELEASE = [(path, "novel") for path in NAMED]
FROM_A_LATER_RELEASE += [("trainer.optimizer", {"name": "novel", "decay": 0.5})]
FROM_A_LATER_RELEASE += [
    (f"{parent}.novel", 1)
    for parent in ("architecture", "trainer", "trainer.optimizer", "trainer.schedule")
]


@pytest.mark.parametrize(("path", "value"), FROM_A_LATER_RELEASE, ids=str)
def test_a_name_that_this_release_lacks_is_never_read_as_another(path, value):
    with pytest.raises(rsg.FileFormatError, match="novel"):
        rsg.load(_with_entry(path, value))


@pytest.mark.skipif(sys.platform != "linux", reason="loads librsg.so")
@pytest.mark.parametrize(("path", "value"), FROM_A_LATER_RELEASE, ids=str)
def test_c_refuses_those_names_too(path, value):
    library = ctypes.CDLL(Path(rsg._core.__file__).parent / "lib/librsg.so")
    library.rsg_last_error.restype = ctypes.c_char_p
    data, made = _with_entry(path, value), ctypes.c_void_p()
    size, threads = ctypes.c_int64(len(data)), ctypes.c_int64(1)
    assert library.rsg_trainer_load_memory(data, size, threads, ctypes.byref(made)) == 2
    assert b"novel" in library.rsg_last_error()


def test_a_checkpoint_with_an_unknown_stopping_rule_is_not_resumed(tmp_path):
    path = tmp_path / "run"
    options = {"iterations": 9, "learning_rate": 0.1, "seed": 0, "checkpoint": path}
    rsg.train(NET, *examples(NET, 9), stopping=rsg.stopping.Uniform(), **options)
    description, tensors = opened(path.read_bytes())
    description["run"]["identity"]["stopping"] = ["Novel"]
    path.write_bytes(sealed(description, tensors))
    with pytest.raises(rsg.FileFormatError, match="unknown stopping Novel"):
        rsg.train(NET, *examples(NET, 9), stopping=rsg.stopping.Uniform(), **options)


def test_a_pickle_with_an_unknown_optimizer_is_refused():
    trainer = rsg.Trainer(NET, learning_rate=0.1, **OPTIONS[2])

    class Later(pickle.Pickler):
        def persistent_id(self, value):
            return "the file" if isinstance(value, bytes) and value == trainer.to_bytes() else None

    class Reader(pickle.Unpickler):
        def persistent_load(self, _):
            return _with_entry("trainer.optimizer.name", "novel")

    Later(file := io.BytesIO()).dump(trainer)
    with pytest.raises(rsg.FileFormatError, match="unknown optimizer novel"):
        Reader(io.BytesIO(file.getvalue())).load()


def test_an_optimizer_that_only_the_core_knows_is_not_taken_for_momentum(monkeypatch):
    monkeypatch.delitem(rsg._training._loading._OPTIMIZERS, "nesterov")
    with pytest.raises(rsg.FileFormatError, match="unknown optimizer nesterov"):
        rsg.load(_with_entry("updates", 0))


def test_what_the_system_refuses_is_an_os_error(tmp_path):
    for call in (rsg.load, NET.save):
        with pytest.raises(FileNotFoundError, match="missing"):
            call(tmp_path / "missing" / "net")
        with pytest.raises(IsADirectoryError):
            call(tmp_path)
        with pytest.raises(TypeError, match="must be a path"):
            call(3)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="a pipe or a device"):
        NET.save(tmp_path / "pipe")


def test_a_file_that_takes_a_little_at_a_time_gets_it_all():
    class Slow(io.BytesIO):
        def write(self, data):
            return super().write(data[:100])

    NET.save(file := Slow())
    assert file.getvalue() == NET.to_bytes()


def test_a_save_keeps_links_and_permissions(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to("target")
    NET.save(link)
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (NET.to_bytes(), 0o600)


as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")


def _access(path):
    status = path.stat()
    return status.st_uid, status.st_gid, status.st_mode & 0o777


@as_root
@pytest.mark.parametrize("kind", ["network", "trainer", "onnx", "checkpoint"])
def test_a_save_keeps_the_owner_and_the_group(kind, tmp_path):
    def checkpoint(path):  # it pauses at its first point, and so goes on and saves each time
        options = {"iterations": 99, "record_every": 1, "learning_rate": 0.1, "seed": 0}
        limit = rsg.load(path).updates + 1 if path.exists() else 1
        x, y = examples(NET, 9)
        rsg.train(NET, x, y, checkpoint=path, callback=lambda t, _: t.updates >= limit, **options)

    save = {
        "network": NET.save,
        "trainer": rsg.Trainer(NET, learning_rate=0.1).save,
        "onnx": NET.to_onnx,
        "checkpoint": checkpoint,
    }[kind]
    save(path := tmp_path / "theirs")
    os.chown(path, 1234, 5678)
    path.chmod(0o664)
    os.link(path, tmp_path / "old")
    save(path)
    assert not path.samefile(tmp_path / "old")
    assert _access(path) == (1234, 5678, 0o664)


@as_root
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ((1234, 5678, 0o660), (4321, 5678, 0o660)),  # a colleague's, in a group that both are in
        ((4321, 9999, 0o640), (4321, 4321, 0o600)),  # the user's own group must not gain a view
        ((1234, 9999, 0o666), (4321, 4321, 0o666)),
    ],
)
def test_a_user_who_cannot_give_files_away_keeps_what_can_be_kept(old, new, tmp_path):
    tmp_path.chmod(0o777)
    (path := tmp_path / "theirs").touch()
    os.chown(path, *old[:2])
    path.chmod(old[2])
    run_python(f"""
        import os
        net = rsg.Network([2, 1], seed=0)
        os.chdir({str(tmp_path)!r})
        os.setgroups([5678])
        os.setgid(4321)
        os.setuid(4321)
        net.save("theirs")
    """)
    assert (_access(path), rsg.load(path).widths) == (new, (2, 1))


@pytest.mark.skipif(sys.platform != "linux", reason="sets a list in Linux's form")
def test_a_save_keeps_an_access_control_list(tmp_path):
    # The owner and user 1234 may read and write, and nobody else may.
    entries = [(1, 6, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    listed = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
    (path := tmp_path / "net").touch()
    try:
        os.setxattr(path, "system.posix_acl_access", listed)
    except OSError:
        pytest.skip("this file system has no access control lists")
    NET.save(path)
    assert os.getxattr(path, "system.posix_acl_access") == listed


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path):
    NET.save(path := tmp_path / "net")
    printed = run_python(f"""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            rsg.Network([100, 100]).save({str(path)!r})
        except OSError as error:
            print(error.strerror)
    """)
    assert printed == "File too large\n"
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [NET.to_bytes()]


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_kill_during_a_save_leaves_the_old_file_or_the_new(tmp_path):
    nets, path = [rsg.Network([300, 300], seed=seed) for seed in range(2)], tmp_path / "net"
    nets[0].save(path)
    for trial in range(20):
        if (child := os.fork()) == 0:
            try:
                while True:
                    for net in nets:
                        net.save(path)
            finally:
                os._exit(1)
        time.sleep(0.005 + trial / 1500)
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        assert bits(rsg.load(path)) in map(bits, nets)


def test_a_decimal_comma_locale_changes_no_byte(tmp_path):
    make = ["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8"]
    if not shutil.which("localedef") or subprocess.run(make, capture_output=True).returncode:
        pytest.skip("needs localedef and the locale sources (Debian's locales)")
    code = """import locale, sys, rsgcore
locale.setlocale(locale.LC_ALL, "de_DE.UTF-8")
assert locale.str(0.5) == "0,5"
sys.stdout.buffer.write(rsgcore.load(sys.stdin.buffer).to_bytes())"""
    data = rsg.Trainer(NET, learning_rate=1234.5, **OPTIONS[1]).to_bytes()
    environment = os.environ | {"LOCPATH": str(tmp_path)}
    assert (
        subprocess.check_output([sys.executable, "-c", code], input=data, env=environment) == data
    )


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("v*")), ids=lambda folder: folder.name)
def test_the_files_of_every_version_open_whole(folder, tmp_path):
    maker = runpy.run_path(str(FIXTURES / "make.py"))
    x, y = maker["X"], maker["Y"]
    net, coder, trainer, checkpoint = (
        rsg.load(folder / f"{kind}.safetensors")
        for kind in ("network", "autoencoder", "trainer", "checkpoint")
    )
    assert (trainer.updates, checkpoint.updates, net.keep) == (5, 4, (0.75, 0.75))
    assert np.array_equal(net.x_highest, x.max(axis=0))
    trainer.run(rsg.Dataset(x, y), 5)
    seen = []
    path = shutil.copy(folder / "checkpoint.safetensors", tmp_path)
    run = maker["checkpointed"](path, lambda trainer, _: seen.append(trainer.updates))
    assert (seen[0], run.history.updates[0], run.stopped_at) == (6, 0, 18)
    expected = json.loads((folder / "expected.json").read_text())
    assert net.metadata == expected.pop("metadata")
    results = [net.predict(x), coder.reconstruct(x), trainer.predict(x), run.network.predict(x)]
    models = [net, coder, trainer.network, run.network]
    for model, result, wanted in zip(models, results, expected.values(), strict=True):
        np.testing.assert_allclose(result, wanted, rtol=1e-5 if model.dtype == "float32" else 1e-12)
