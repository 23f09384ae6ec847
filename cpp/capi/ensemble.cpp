#include "capi/calls.hpp"

using namespace rsg;
using namespace rsg::capi;

rsg_status rsg_ensemble_create(const rsg_network* const* networks, int64_t count,
                               rsg_network** ensemble) {
  return making(ensemble, [&] {
    given("networks", networks);
    Ensemble::Members members;
    for (Index place = 0; place < count; ++place) {
      network_of(networks[place]);  // which refuses an ensemble
      members.push_back(networks[place]->network);
    }
    std::string metadata = members.empty() ? "{}" : members[0]->architecture.notes->metadata;
    return handle_for(Ensemble(std::move(members), std::move(metadata)));
  });
}

int64_t rsg_network_members(const rsg_network* network) {
  return asking<int64_t>(-1, [&] {
    const auto& ensemble = given("network", network).ensemble;
    return ensemble ? std::ssize(ensemble->members) : 1;
  });
}

rsg_status rsg_network_member(const rsg_network* network, int64_t index, rsg_network** member) {
  return making(member, [&] {
    const rsg_network& whole = given("network", network);
    check_range("index", index, 0, rsg_network_members(network) - 1);
    return std::make_unique<rsg_network>(
        rsg_network{whole.ensemble ? whole.ensemble->members[index] : whole.network, nullptr});
  });
}
