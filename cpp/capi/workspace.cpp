#include "capi/arrays.hpp"
#include "train/ensemble_evaluator.hpp"
#include "train/inference.hpp"

using namespace rsg;
using namespace rsg::capi;

struct rsg_workspace {  // NOLINT(readability-identifier-naming): the name is C's
  void use(DeviceId new_device, Index new_threads) {
    const Device opened = open_device(new_device, machine_with(new_threads));
    if (ensemble) {
      members = std::make_unique<EnsembleEvaluator>(*ensemble, opened, most_rows);
    } else {
      auto made = opened.make_evaluator(*network);
      made->reserve(most_rows, true);
      if (!gradient) gradient = std::make_unique<Parameters>(network->architecture);
      evaluator = std::move(made);
    }
    device = new_device;
    threads = new_threads;
  }

  std::shared_ptr<const Network> network;
  std::shared_ptr<const Ensemble> ensemble;
  Index most_rows = 0;
  DeviceId device;
  Index threads = 1;
  std::unique_ptr<Evaluator> evaluator;
  std::unique_ptr<EnsembleEvaluator> members;  // in its place, for an ensemble
  std::unique_ptr<Parameters> gradient;
  std::atomic<bool> in_use = false;
};

namespace {

// Calls `work(evaluator, architecture, x)` in a workspace that suits the network.
template <class Work>
rsg_status evaluating(const rsg_network* network, rsg_workspace* workspace, const rsg_matrix* x,
                      const Work& work) {
  return guarded([&] {
    const Network& own = network_of(network);
    if (given("workspace", workspace).network.get() != &own || workspace->ensemble)
      refuse("the workspace was made for another network");
    const ExclusiveUse use(workspace->in_use, "workspace");
    work(*workspace->evaluator, own.architecture, inputs_for(own.architecture, x));
  });
}

// Calls `work(members, architecture, x)` for an ensemble, with its first member's architecture.
template <class Work>
rsg_status combining(const rsg_network* network, rsg_workspace* workspace, const rsg_matrix* x,
                     const Work& work) {
  return guarded([&] {
    if (!given("network", network).ensemble) refuse("this call takes an ensemble, not one network");
    if (given("workspace", workspace).ensemble != network->ensemble)
      refuse("the workspace was made for another network");
    const ExclusiveUse use(workspace->in_use, "workspace");
    const Architecture& first = network->ensemble->first();
    work(*workspace->members, first, inputs_for(first, x));
  });
}

}  // namespace

rsg_status rsg_workspace_create(const rsg_network* network, int64_t max_rows,
                                rsg_workspace** workspace) {
  return making(workspace, [&] {
    check_range("max_rows", max_rows, 1, std::numeric_limits<Index>::max());
    auto made = std::make_unique<rsg_workspace>();
    made->network = given("network", network).network;
    made->ensemble = network->ensemble;
    made->most_rows = max_rows;
    made->use({}, 1);
    return made;
  });
}

rsg_status rsg_workspace_set_threads(rsg_workspace* workspace, int64_t threads) {
  return guarded([&] {
    const ExclusiveUse use(given("workspace", workspace).in_use, "workspace");
    workspace->use(workspace->device, threads);
  });
}

rsg_status rsg_workspace_set_device(rsg_workspace* workspace, const char* device) {
  return guarded([&] {
    const ExclusiveUse use(given("workspace", workspace).in_use, "workspace");
    workspace->use(DeviceId::named(&given("device", device)), workspace->threads);
  });
}

void rsg_workspace_free(rsg_workspace* workspace) { delete workspace; }

rsg_status rsg_predict(const rsg_network* network, rsg_workspace* workspace, const rsg_matrix* x,
                       const rsg_matrix* out) {
  if (is_ensemble(network)) {
    return combining(network, workspace, x, [&](auto& members, const auto& first, const auto& in) {
      members.predict(in, output(out, in, in.rows, first.outputs()));
    });
  }
  return evaluating(network, workspace, x,
                    [&](Evaluator& evaluator, const Architecture& architecture, const Matrix& in) {
                      predict(evaluator, architecture, in, architecture.depth(),
                              output(out, in, in.rows, architecture.outputs()));
                    });
}

rsg_status rsg_spread(const rsg_network* network, rsg_workspace* workspace, const rsg_matrix* x,
                      const rsg_matrix* out) {
  return combining(network, workspace, x, [&](auto& members, const auto& first, const auto& in) {
    members.spread(in, output(out, in, in.rows, first.outputs()));
  });
}

rsg_status rsg_transform(const rsg_network* network, rsg_workspace* workspace, const rsg_matrix* x,
                         int64_t layer, const rsg_matrix* out) {
  return evaluating(network, workspace, x,
                    [&](Evaluator& evaluator, const Architecture& architecture, const Matrix& in) {
                      const Index layers = layers_through_hidden(architecture, layer);
                      predict(evaluator, architecture, in, layers,
                              output(out, in, in.rows, architecture.layers[layers - 1].outputs));
                    });
}

namespace {

// `place(x, outputs)` says where they go.
template <class Destination>
rsg_status jacobians(const rsg_network* network, rsg_workspace* workspace, const rsg_matrix* x,
                     const Destination& place) {
  if (is_ensemble(network)) {
    return combining(network, workspace, x, [&](auto& members, const auto& first, const auto& in) {
      members.jacobian(in, place(in, first.outputs()));
    });
  }
  return evaluating(network, workspace, x, [&](auto& evaluator, const auto& own, const auto& in) {
    jacobian(evaluator, own, in, place(in, own.outputs()));
  });
}

}  // namespace

rsg_status rsg_jacobian(const rsg_network* network, rsg_workspace* workspace, const rsg_matrix* x,
                        const rsg_matrix* out) {
  return jacobians(network, workspace, x, [&](const Matrix& in, Index outputs) {
    return OutputJacobians::stacked(output(out, in, in.rows * outputs, in.columns), outputs);
  });
}

rsg_status rsg_jacobian_strided(const rsg_network* network, rsg_workspace* workspace,
                                const rsg_matrix* x, const rsg_jacobians* out) {
  return jacobians(network, workspace, x,
                   [&](const Matrix& in, Index outputs) { return output(out, in, outputs); });
}

rsg_status rsg_jvp(const rsg_network* network, rsg_workspace* workspace, const rsg_matrix* x,
                   const rsg_matrix* v, const rsg_matrix* out) {
  if (is_ensemble(network)) {
    return combining(network, workspace, x, [&](auto& members, const auto& first, const auto& in) {
      const OutputMatrix to = output(out, in, in.rows, first.outputs());
      members.jvp(in, vectors("v", v, &to), to);
    });
  }
  return evaluating(network, workspace, x, [&](auto& evaluator, const auto& own, const auto& in) {
    const OutputMatrix to = output(out, in, in.rows, own.outputs());
    jvp(evaluator, own, in, vectors("v", v, &to), to);
  });
}

rsg_status rsg_vjp(const rsg_network* network, rsg_workspace* workspace, const rsg_matrix* x,
                   const rsg_matrix* u, const rsg_matrix* out) {
  if (is_ensemble(network)) {
    return combining(network, workspace, x, [&](auto& members, const auto&, const auto& in) {
      const OutputMatrix to = output(out, in, in.rows, in.columns);
      members.vjp(in, vectors("u", u, &to), to);
    });
  }
  return evaluating(network, workspace, x, [&](auto& evaluator, const auto& own, const auto& in) {
    const OutputMatrix to = output(out, in, in.rows, in.columns);
    vjp(evaluator, own, in, vectors("u", u, &to), to);
  });
}

rsg_status rsg_hessian(const rsg_network* network, rsg_workspace* workspace, const rsg_matrix* x,
                       const rsg_matrix* out) {
  return evaluating(network, workspace, x, [&](auto& evaluator, const auto& own, const auto& in) {
    hessian(evaluator, own, in, output(out, in, in.rows * own.outputs() * in.columns, in.columns));
  });
}

rsg_status rsg_backward(const rsg_network* network, rsg_workspace* workspace, const rsg_matrix* x,
                        const rsg_matrix* u, void* gradient, int32_t type, int64_t count,
                        const rsg_matrix* inputs) {
  return evaluating(network, workspace, x, [&](auto& evaluator, const auto& own, const auto& in) {
    Parameters& sum = *workspace->gradient;
    backward_into(Flat("gradient", own, gradient, type, count), sum, in, u, inputs,
                  [&](const Matrix& cotangents, const OutputMatrix* out) {
                    backward(evaluator, own, in, cotangents, sum, out);
                  });
  });
}
