#include "datatype/program.hpp"

#include <algorithm>
#include <utility>

#include "base/release.hpp"

namespace weft::datatype {

Body::Body(std::vector<Block> blocks) : blocks_(std::move(blocks)), common_length_(blocks_.front().length) {
  for (Block& block : blocks_) {
    block.position = size_;
    size_ += block.length;
    if (block.length != common_length_) common_length_ = 0;
  }
}

Body::Body(std::vector<Step> steps) : steps_(std::move(steps)), depth_(1) {
  for (Step& step : steps_) {
    step.position = size_;
    size_ += step.total_size();
    if (step.body == nullptr) continue;
    depth_ = std::max(depth_, step.body->depth() + 1);
    if (children_.empty() || children_.back().get() != step.body) children_.push_back(step.body->shared_from_this());
  }
}

Body::~Body() {
  for (BodyPtr& child : children_) release_without_recursion(std::move(child));
}

}  // namespace weft::datatype
