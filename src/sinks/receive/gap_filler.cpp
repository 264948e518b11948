#include "sinks/receive/gap_filler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sinks/receive/place.hpp"
#include "sinks/wire/wire_text.hpp"

namespace tapewarp {
namespace {

/// After so many in a row, missing signals are reported as lost.
constexpr int most_quiet_failures = 3;
/// A restart may repeat the messages of earlier ones.
constexpr std::size_t most_lives = 64;

std::size_t signal_hash(std::string_view topic, std::uint64_t seq, std::string_view json) {
  const std::hash<std::string_view> hash;
  return (hash(topic) * 31 + hash(time_field(json))) * 31 + seq;
}

}  // namespace

GapFiller::GapFiller(const SubscriberOptions& options, Inbox& inbox, std::string run, Duty duty)
    : options_(options),
      inbox_(inbox),
      wants_status_(options.asks_for(status_topic)),
      wants_signals_(duty.signals && options.asks_for(signal_topics)),
      wants_latest_(options.latest),
      run_(std::move(run)) {
  if (duty.from_start) checked_ = 0;
  for (const std::string& topic : options.topics) {
    topics_field_.append(topics_field_.empty() ? R"(,"topics":[)" : ",").append(lenient_json_string(topic));
  }
  if (!topics_field_.empty()) topics_field_ += ']';
}

void GapFiller::take(const DecodedMessage& message, RecoveryLink& link) {
  link_ = &link;
  if (message.signals) {
    // The end marker is the last chance to ask.
    if (message.complete.has_value() && wants_signals_) link.end_pause();
    take_count(*message.signals);
    less_recent_ = std::exchange(recent_, {});
  } else if (!admit(message)) {
    return;
  }
  if (message.repeat) {
    inbox_.deliver(recovered_line(message.line));
  } else if (wants_status_ || !message.topic.starts_with(status_topic)) {
    inbox_.deliver(message.line);
  }
}

void GapFiller::report_gaps() {
  for (auto& [name, lives] : topics_) {
    for (Topic& topic : lives) {
      for (Gap& gap : topic.gaps) report(name, gap);
    }
  }
}

/// The count of signals shows a loss even on topics that stay quiet afterwards.
void GapFiller::take_count(std::uint64_t signals) {
  if (wants_latest_) wants_latest_ = !fetch_latest() && link_->exists();
  if (checked_ && signals < *checked_) return;
  // With a filter, the count differs in any case, and only asking tells.
  if (checked_ && signals - *checked_ != came_ && wants_signals_ && link_->exists()) {
    fetch_signals(signals);
  } else {
    if (checked_ && signals - *checked_ != came_ && wants_signals_) report_gaps();
    checked_ = signals;
    came_ = 0;
  }
}

bool GapFiller::admit(const DecodedMessage& message) {
  const bool is_signal = message.topic.starts_with(signal_topics);
  const auto [known, is_new] = topic_of(message.topic, message.seq, message.line);
  const bool skips = !is_new && is_signal && message.seq > known.last && message.seq - known.last > 1;
  if (skips) fetch_signals(std::nullopt);
  // What was fetched may have begun another life.
  Topic& topic = skips ? topic_of(message.topic, message.seq, message.line).first : known;
  // Of several publishers, any may send what another has sent.
  const bool may_repeat = message.repeat || options_.endpoints.size() > 1;
  const bool is_latest =
      (is_signal || may_repeat) && note_time(topic, message.line) && message.seq >= topic.first;
  if (!is_new) {
    if (message.seq <= (may_repeat ? topic.last : topic.fetched) && message.seq > 0) {
      if (fill_gap(topic, message.seq)) return true;
      // After a power cut, the daemon may give the numbers of signals that it has forgotten to later ones.
      if (!is_latest) return false;
      topic.fetched = 0;
    }
    move_on(message.topic, topic, message.seq, is_signal && checked_ && !link_->is_absent());
  }
  // Only an unbroken row counts: a later signal from one publisher must not stand in for another's.
  const bool is_in_turn = !checked_ || message.position.value_or(*checked_ + came_) == *checked_ + came_;
  if (is_signal && !message.repeat && is_in_turn) ++came_;
  if (is_signal && checked_) recent_.insert(signal_hash(message.topic, message.seq, message.line));
  return true;
}

std::pair<GapFiller::Topic&, bool> GapFiller::topic_of(std::string_view name, std::uint64_t seq,
                                                       std::string_view json) {
  std::vector<Topic>& lives = topics_[key_.assign(name)];
  if (lives.size() == 1 && seq != 1) return {lives.front(), false};
  const std::string_view time = time_field(json);
  auto life = lives.end();
  if (!lives.empty()) {
    for (--life; life != lives.begin() && time < life->began;) --life;
    if (seq != 1 || time <= life->began) return {*life, false};
    ++life;
  }
  const auto place = life - lives.begin();
  lives.insert(life, {.first = seq, .last = seq, .began = std::string(time)});
  if (lives.size() <= most_lives) return {lives[place], true};
  for (Gap& gap : lives.front().gaps) report(name, gap);
  lives.erase(lives.begin());
  return {lives[place - 1], true};
}

void GapFiller::move_on(std::string_view name, Topic& topic, std::uint64_t seq, bool may_fetch) {
  Gap gap{std::exchange(topic.last, seq), seq};
  if (seq <= gap.before || seq - gap.before == 1) return;
  if (!may_fetch || link_->failures() >= most_quiet_failures) report(name, gap);
  if (may_fetch) topic.gaps.push_back(gap);
}

bool GapFiller::fill_gap(Topic& topic, std::uint64_t seq) {
  const auto gap = std::ranges::find_if(
      topic.gaps, [&](const Gap& other) { return other.before < seq && seq < other.after; });
  if (gap == topic.gaps.end()) return false;
  const Gap earlier{std::exchange(gap->before, seq), seq, gap->reported};
  topic.gaps.insert(gap, earlier);
  std::erase_if(topic.gaps, [](const Gap& other) { return other.after - other.before == 1; });
  return true;
}

bool GapFiller::note_time(Topic& topic, std::string_view json) {
  const std::string_view time = time_field(json);
  if (time <= topic.time) return false;
  topic.time = time;
  return true;
}

void GapFiller::report(std::string_view name, Gap& gap) {
  if (std::exchange(gap.reported, true)) return;
  inbox_.report_loss(fmt::format("lost {} on {}: seq went from {} to {}", gap.after - gap.before - 1,
                                 json_string(name), gap.before, gap.after));
}

void GapFiller::fetch_signals(std::optional<std::uint64_t> end) {
  for (bool more = true; more && checked_;) {
    const std::uint64_t start = *checked_;
    const auto page = fetch(fmt::format(R"({{"request":"signals","start":{}{}{}}})", start,
                                        end ? fmt::format(R"(,"end":{})", *end) : "", topics_field_));
    if (!page) return;
    if (page->oldest > start) {
      inbox_.report_loss(
          fmt::format("{} signals that may have been missed are older than the daemon's history",
                      std::min(page->oldest, end.value_or(page->oldest)) - start));
      if (!page->more) report_gaps();
    }
    checked_ = page->next;
    came_ = 0;
    more = page->more && page->next > start;
  }
}

bool GapFiller::fetch_latest() {
  if (!link_->exists()) options_.warn("there are no latest values without a recovery socket");
  for (std::uint64_t start = 0;;) {
    const auto page = fetch(fmt::format(R"({{"request":"latest","start":{}{}}})", start, topics_field_));
    if (!page || !page->more || page->next <= start) return page.has_value();
    start = page->next;
  }
}

/// Delivers what is new in the reply.
std::optional<RecoveryPage> GapFiller::fetch(std::string_view request) {
  const int failures = link_->failures();
  std::optional<RecoveryPage> page = link_->ask(request);
  if (failures < most_quiet_failures && link_->failures() == most_quiet_failures) report_gaps();
  if (!page || page->run != run_) return std::nullopt;
  for (const RecoveryPage::Entry& entry : page->messages) take_fetched(entry);
  return page;
}

void GapFiller::take_fetched(const RecoveryPage::Entry& entry) {
  const auto& [name, seq, json] = entry;
  const bool is_signal = name.starts_with(signal_topics);
  const auto [topic, is_new] = topic_of(name, seq, json);
  // A topic's first signals may be the ones that were missed. An older value is of no use.
  const bool was_missed = fill_gap(topic, seq) || (is_signal && seq < topic.first);
  const bool is_latest = note_time(topic, json) && is_signal && !was_missed;
  topic.fetched = is_latest ? seq : std::max(topic.fetched, seq);
  // The history is in order, so what it has passed over is lost.
  for (; !topic.gaps.empty() && topic.gaps.front().after <= seq; topic.gaps.erase(topic.gaps.begin()))
    report(name, topic.gaps.front());
  const bool is_next = seq > topic.last || is_latest;
  if (is_next) move_on(name, topic, seq, false);
  const std::size_t hash = signal_hash(name, seq, json);
  if (recent_.contains(hash) || less_recent_.contains(hash)) return;
  if (is_new || was_missed || is_next) inbox_.deliver(recovered_line(json));
}

}  // namespace tapewarp
