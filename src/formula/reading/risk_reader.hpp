#pragma once

#include "formula/definitions.hpp"
#include "formula/reading/toml_reader.hpp"

// The tables `covariance` and `portfolios` of a frame whose other keys have been read.
namespace tapewarp::formula {

/// Returns the entry `returns`, which may be absent.
Entry read_covariance(const TomlReader& toml, const Entry& table, Frame& frame);
void read_portfolio(const TomlReader& toml, const Entry& table, const ReadFile& read_file, Frame& frame);

}  // namespace tapewarp::formula
