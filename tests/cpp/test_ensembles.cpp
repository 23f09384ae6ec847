// Ensembles, as a host program sees them.
#include <cmath>
#include <rsg/rsg.hpp>

#include "allocations.hpp"
#include "harness.hpp"

namespace rsg::testing {
namespace {

constexpr Index rows = 50, inputs = 4, outputs = 3;

std::vector<Network> pair_of_networks() {
  NetworkOptions wide;
  wide.type = RSG_F64;
  return {Network({inputs, 9, outputs}), Network({inputs, outputs}, wide)};
}

struct Results {
  explicit Results(const Network& network) {
    std::vector<double> values(rows * inputs);
    for (Index i = 0; i < rows * inputs; ++i) values[i] = static_cast<double>(i * i % 97) / 97;
    const rsg_matrix x = matrix(values.data(), rows, inputs);
    Predictor predictor(network, 7);
    const long before = allocations();
    predictor.predict(x, matrix(predictions.data(), rows, outputs));
    predictor.jacobian(x, matrix(slopes.data(), rows * outputs, inputs));
    if (network.members() > 1) predictor.spread(x, matrix(spread.data(), rows, outputs));
    expect(allocations() == before, "a call allocated");
  }

  std::vector<double> predictions = std::vector<double>(rows * outputs);
  std::vector<double> spread = predictions;
  std::vector<double> slopes = std::vector<double>(rows * outputs * inputs);
};

RSG_TEST(api, an_ensemble_gives_the_mean_and_the_spread_of_its_members_without_allocating) {
  const Network ensemble = Network::from_bytes(Network::ensemble(pair_of_networks()).to_bytes());
  expect(ensemble.inputs() == inputs && ensemble.outputs() == outputs, "its shape");
  const Results both(ensemble);
  const Results a(ensemble.member(0));
  const Results b(pair_of_networks()[1]);
  for (Index i = 0; i < rows * outputs; ++i) {
    const double half = std::abs(a.predictions[i] - b.predictions[i]) / 2;
    expect(both.predictions[i] == (a.predictions[i] + b.predictions[i]) / 2, "prediction ", i);
    expect(half > 0 && std::abs(both.spread[i] - half) < 1e-15, "spread ", i);
  }
  for (Index i = 0; i < rows * outputs * inputs; ++i)
    expect(both.slopes[i] == (a.slopes[i] + b.slopes[i]) / 2, "slope ", i);
}

RSG_TEST(api, what_does_not_suit_an_ensemble_is_refused) {
  const auto refused = [](const char* words, const auto& call) {
    try {
      call();
    } catch (const Error& error) {
      expect(std::string(error.what()).find(words) != std::string::npos, error.what());
      return;
    }
    expect(false, "nothing was refused: ", words);
  };
  const std::vector<Network> networks = pair_of_networks();
  const Network ensemble = Network::ensemble(networks);
  const std::vector<double> values(inputs + outputs);
  const rsg_matrix x = matrix(values.data(), 1, inputs);
  const rsg_matrix out = matrix(&values[inputs], 1, outputs);
  refused("networks[1] has 5 inputs", [&] { Network::ensemble({networks[0], Network({5, 3})}); });
  refused("not an ensemble", [&] { Network::ensemble({ensemble}); });
  refused("not an ensemble", [&] { static_cast<void>(Trainer(ensemble, {})); });
  refused("not a trainer", [&] { Trainer::from_bytes(ensemble.to_bytes()); });
  refused("index", [&] { static_cast<void>(ensemble.member(2)); });
  refused("not one network", [&] { Predictor(networks[0], 1).spread(x, out); });
  refused("another network",
          [&] { check(rsg_predict(networks[0].get(), Predictor(ensemble, 1).get(), &x, &out)); });
  refused("another network",
          [&] { check(rsg_predict(ensemble.get(), Predictor(networks[0], 1).get(), &x, &out)); });
}

}  // namespace
}  // namespace rsg::testing
