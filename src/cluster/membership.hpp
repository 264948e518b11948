#pragma once

#include <fstream>
#include <string>

#include "runtime/record/folder.hpp"

namespace tapewarp {

/// Which cluster a recording belongs to, as its file `.cluster` has it.
class Membership {
 public:
  explicit Membership(const RecordFolder& folder) : path_(folder.path_of(".cluster")) {
    std::ifstream(path_) >> cluster_ >> is_tentative_;
  }

  /// Empty if it has been in none.
  const std::string& cluster() const { return cluster_; }
  /// The recording was begun for a founding that never ended, so nobody has had anything of its run.
  bool is_tentative() const { return is_tentative_; }

  void set(const std::string& cluster, bool is_tentative) {
    if (cluster == cluster_ && is_tentative == is_tentative_) return;
    replace_file(path_, {cluster, is_tentative ? " 1\n" : " 0\n"});
    cluster_ = cluster;
    is_tentative_ = is_tentative;
  }

 private:
  std::string path_;
  std::string cluster_;
  bool is_tentative_ = false;
};

}  // namespace tapewarp
