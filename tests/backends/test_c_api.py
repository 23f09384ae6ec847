"""The C API's choice of device, called through ctypes."""

import ctypes
import os
from ctypes import byref, c_char_p, c_double, c_int32, c_int64, c_size_t, c_void_p, sizeof
from pathlib import Path

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore import _core
from support import assert_close, bits, examples, network, parameters

BAD_ARGUMENT, DEVICE_ERROR = 1, 9
F64 = 2


class Matrix(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("type", c_int32), ("sizes", c_int64 * 4))


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("learning_rate", c_double),
        ("learning_rate_per_layer", c_void_p),
        ("schedule", c_char_p),
        ("schedule_parameter", c_double),
        ("batch_size", c_int64),
        ("sampling", c_char_p),
        ("optimizer", c_char_p),
        ("before_device", c_int64 * 9),
        ("device", c_char_p),
        ("warmup", c_int64),
    )


def matrix(array):
    return byref(Matrix(array.ctypes.data, F64, (*array.shape, *array.strides)))


class Library:
    def __init__(self):
        installed = Path(_core.__file__).resolve().parent / "lib"
        self.raw = ctypes.CDLL(
            os.environ.get("RSG_EMULATED_CORE") or next(installed.glob("librsg.[sd]*"))
        )
        self.raw.rsg_last_error.restype = c_char_p

    def __call__(self, name, *arguments):
        assert getattr(self.raw, f"rsg_{name}")(*arguments) == 0, self.raw.rsg_last_error()

    def made(self, name, *arguments):
        self(name, *arguments, byref(handle := c_void_p()))
        return handle

    def network(self, net):
        return self.made("network_load_memory", net.to_bytes(), c_int64(len(net.to_bytes())))

    def trainer(self, net, device):
        self("trainer_options_init", byref(options := Options()), c_size_t(sizeof(Options)))
        options.learning_rate, options.batch_size = 0.1, 4
        options.optimizer, options.device = b"momentum", device.encode()
        return self.made("trainer_create", self.network(net), byref(options))

    def saved(self, trainer):
        room, size = ctypes.create_string_buffer(1 << 20), c_int64()
        self("trainer_save_memory", trainer, room, c_int64(len(room)), byref(size))
        return rsg.load(room[: size.value])


@pytest.fixture
def call():
    return Library()


def problem(**model):
    net = network([6, 40, 3], keep=0.7, max_norm=0.9, dtype="float64", **model)
    x, y = examples(net, 10)
    return net, x, y.astype(float)[:, None]


def test_a_trainer_has_pythons_bits_and_moves(call, device):
    net, x, y = problem()
    trainer = call.trainer(net, device)
    twin = rsg.Trainer(
        net, learning_rate=0.1, batch_size=4, optimizer="momentum", seed=0, device=device
    )
    for where in (device, "cpu", device):
        call("trainer_set_device", trainer, where.encode())
        twin = rsg.load(twin.to_bytes(), device=where)
        call("trainer_run", trainer, matrix(x), matrix(y), None, c_int64(3), None)
        twin.run(rsg.Dataset(x, y[:, 0]), 3)
    assert call.saved(trainer).to_bytes() == twin.to_bytes()


def test_a_trainer_from_a_backup_goes_on_with_the_same_bits(call, device):
    net, x, y = problem()
    trainer = call.trainer(net, device)
    first = call.saved(trainer).to_bytes()
    call("trainer_run", trainer, matrix(x), matrix(y), None, c_int64(3), None)
    call("trainer_set_learning_rate", trainer, (c_double * 2)(0.2, 0.3), c_int64(2))
    call("trainer_back_up", trainer, None, c_int64(0), byref(size := c_int64()))
    backup = ctypes.create_string_buffer(size.value)
    call("trainer_back_up", trainer, backup, size, byref(size))
    twin = call.made("trainer_restore", first, c_int64(len(first)), backup, size)
    for each in (trainer, twin):
        call("trainer_run", each, matrix(x[:2]), matrix(y[:2]), None, c_int64(3), None)
    assert call.saved(twin).to_bytes() == call.saved(trainer).to_bytes()


@pytest.mark.parametrize("mask_per", ["batch", "sample"])
def test_a_step_in_two_halves(call, device, mask_per):
    net, x, y = problem(mask_per=mask_per)
    whole, halved = call.trainer(net, "cpu"), call.trainer(net, device)
    gradient = np.empty(len(parameters(net)))
    flat = c_void_p(gradient.ctypes.data), F64, c_int64(len(gradient))
    for _ in range(3):
        call("trainer_step", whole, matrix(x), matrix(y), None, None)
        call("trainer_gradient", halved, matrix(x), matrix(y), None, *flat, None)
        call("trainer_apply", halved, *flat)
    assert_close(*(parameters(call.saved(each).network) for each in (halved, whole)))


def test_a_workspace_predicts_and_differentiates(call, device):
    net, x, _ = problem()
    handle = call.network(net)
    workspace = call.made("workspace_create", handle, c_int64(4))
    call("workspace_set_device", workspace, device.encode())
    outputs, slopes = np.empty((10, 3), order="F"), np.empty((30, 6))
    call("predict", handle, workspace, matrix(x), matrix(outputs))
    call("jacobian", handle, workspace, matrix(x), matrix(slopes))
    live = rsg.Trainer(net, learning_rate=1, device=device).predict(x)
    assert outputs.tobytes() == live.tobytes()
    assert_close(slopes.reshape(10, 3, 6), net.jacobian(x))


def test_a_device_that_is_not_there_changes_nothing(call):
    net, _, _ = problem()
    trainer = call.trainer(net, "cpu")
    assert call.raw.rsg_trainer_set_device(trainer, b"cuda:999") == DEVICE_ERROR
    assert call.raw.rsg_trainer_set_device(trainer, b"gpu") == BAD_ARGUMENT
    assert call.raw.rsg_trainer_set_device(trainer, None) == BAD_ARGUMENT
    assert bits(call.saved(trainer).network) == bits(net)


def test_options_from_before_there_was_a_device_still_work(call):
    options = Options(device=b"beyond the struct")
    call("trainer_options_init", byref(options), c_size_t(Options.device.offset))
    assert (options.size, options.device) == (Options.device.offset, b"beyond the struct")
    options.learning_rate = 0.1
    trainer = call.made("trainer_create", call.network(problem()[0]), byref(options))
    assert call.saved(trainer).batch_size == 100


def test_c_has_the_defaults_of_python(call):
    net, _, _ = problem()
    call("trainer_options_init", byref(options := Options()), c_size_t(sizeof(Options)))
    options.learning_rate = 1
    trainer = call.made("trainer_create", call.network(net), byref(options))
    assert call.saved(trainer).to_bytes() == rsg.Trainer(net, learning_rate=1, seed=0).to_bytes()


def test_a_warm_up_is_read_only_from_a_struct_that_has_it(call):
    net, _, _ = problem()
    for size, warmup in [(sizeof(Options), 3), (Options.warmup.offset, 0)]:
        call("trainer_options_init", byref(options := Options()), c_size_t(size))
        options.learning_rate, options.optimizer = 1, b"adamw"
        options.schedule, options.schedule_parameter, options.warmup = b"cosine", 9, 3
        trainer = call.made("trainer_create", call.network(net), byref(options))
        assert call.saved(trainer).schedule == rsg.schedules.Cosine(9, warmup)
        assert call.saved(trainer).optimizer == rsg.optimizers.AdamW()
    call("trainer_set_cosine", trainer, c_int64(20), c_int64(5))
    assert call.saved(trainer).schedule == rsg.schedules.Cosine(20, 5)
