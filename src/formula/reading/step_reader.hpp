#pragma once

#include "formula/plan.hpp"
#include "formula/reading/toml_reader.hpp"

// The keys that say when frames step.
namespace tapewarp::formula {

Session read_session(const TomlReader& toml, const Entry& table);
void read_cadence(const TomlReader& toml, const Entry& every, const Session& session, Frame& frame);

}  // namespace tapewarp::formula
