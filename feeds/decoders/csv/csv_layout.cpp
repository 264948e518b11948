#include "feeds/decoders/csv/csv_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "feeds/decoders/dialects/dialect.hpp"
#include "feeds/decoders/record_source.hpp"
#include "feeds/decoders/text/ascii.hpp"

namespace tapewarp {
namespace {

struct UsualNames {
  std::string_view name;
  /// As keys. They count only where the header lacks `name`.
  std::array<std::string_view, 8> aliases;
};

constexpr std::array<UsualNames, field_count> usual_names{{
    {"time", {"timestamp", "datetime", "ts"}},
    {"date", {}},
    {"symbol", {"ticker", "sym", "instrument"}},
    {"kind", {}},
    {"price", {"tradeprice", "px"}},
    {"size", {"qty", "quantity", "amount", "volume", "vol", "shares", "tradesize", "tradevolume"}},
    {"side", {}},
    {"bid", {"bidprice", "bidpx"}},
    {"bid_size", {"bidqty", "bidquantity", "bidamount", "bidvolume", "bidsz"}},
    {"ask", {"askprice", "askpx", "offer", "offerprice"}},
    {"ask_size", {"askqty", "askquantity", "askamount", "askvolume", "asksz", "offersize"}},
    {"condition", {}},
    {"total_volume", {}},
    {"milliseconds", {}},
    {"open", {"o", "openprice"}},
    {"high", {"h", "highprice"}},
    {"low", {"l", "lowprice"}},
    {"close", {"c", "closeprice"}},
    {"notional", {}},
    {"vwap", {}},
}};

// Of these the first that a header has is taken.
constexpr std::string_view bar_volume_names = "volume|vol|v|size|qty|quantity|shares";
constexpr std::string_view bar_notional_names = "notional|quote_volume|quote_asset_volume|turnover|amount";

constexpr std::array bar_prices{Field::open, Field::high, Field::low, Field::close};

std::optional<std::size_t> field_named(std::string_view name) {
  std::string key = column_name_key(name);
  if (key == "volume") key = "size";
  const auto* usual =
      std::ranges::find(usual_names, key, [](const auto& u) { return column_name_key(u.name); });
  return usual != usual_names.end() ? std::optional<std::size_t>(usual - usual_names.begin()) : std::nullopt;
}

template <class Further>
auto* further_named(Further& further, std::string_view name) {
  const auto found = std::ranges::find(further, column_name_key(name),
                                       [](const auto& f) { return column_name_key(f.name); });
  return found != further.end() ? &*found : nullptr;
}

}  // namespace

std::string_view field_name(Field field) {
  return usual_names[static_cast<std::size_t>(field)].name;
}

std::string column_name_key(std::string_view name) {
  ascii::take(name, "\ufeff");
  std::string key;
  for (const char c : name) {
    if (ascii::is_letter(c) || ascii::is_digit(c) || (c & 0x80) != 0) key += ascii::lower(c);
  }
  return key;
}

void ColumnNames::set(std::string_view name, std::string_view in_header) {
  if (const auto field = field_named(name)) {
    fields[*field] = in_header;
  } else if (Further* known = further_named(further, name)) {
    known->in_header = in_header;
  } else {
    further.push_back({std::string(name), std::string(in_header)});
  }
}

bool ColumnNames::are_numbers() const {
  const auto is_given = [](const auto& name) { return name && !name->empty(); };
  const auto is_text = [](const auto& name) { return name && !std::ranges::all_of(*name, ascii::is_digit); };
  return std::ranges::any_of(fields, is_given) && std::ranges::none_of(fields, is_text);
}

ColumnNames parse_columns_option(std::string_view text, std::span<const std::string> further) {
  ColumnNames names;
  for (const std::string& name : further) names.further.push_back({name});
  if (text.empty()) return names;
  CsvSplitter pairs(',');
  pairs.split(text, true);
  if (pairs.fault()) throw UsageError(fmt::format("--columns: {}", pairs.fault()));
  for (const std::string_view pair : pairs.cells()) {
    const std::size_t equals = pair.find('=');
    const std::string_view name = pair.substr(0, equals);
    const auto field = field_named(name);
    ColumnNames::Further* wanted = further_named(names.further, name);
    if (equals == std::string_view::npos || (!field && wanted == nullptr)) {
      std::string fields;
      for (const UsualNames& each : usual_names) fields.append(" ").append(each.name);
      for (const std::string& each : further) fields.append(" ").append(each);
      throw UsageError(fmt::format("--columns: {} is not FIELD=NAME, with FIELD one of{}",
                                   quote_for_message(pair), fields));
    }
    std::optional<std::string>& in_header = field ? names.fields[*field] : wanted->in_header;
    if (in_header) throw UsageError(fmt::format("--columns: {} is given twice", ascii::trim(name)));
    in_header = ascii::trim(pair.substr(equals + 1));
    if (wanted != nullptr) wanted->in_header = in_header;
  }
  return names;
}

HeaderNames::HeaderNames(Cells header) {
  for (const std::string_view cell : header) {
    keys_.push_back(column_name_key(cell));
    first_bytes_ += cell.empty() ? ' ' : cell[0];
  }
}

std::size_t HeaderNames::find(std::string_view names) const {
  do {
    const std::string_view name = ascii::take_while(names, [](char c) { return c != '|'; });
    const std::string key = column_name_key(name);
    for (std::size_t i = 0; i < keys_.size() && !key.empty(); ++i) {
      // Its brackets are all that tells MetaTrader's header from other people's.
      if (keys_[i] == key && (name[0] != '<' || first_bytes_[i] == '<')) return i;
    }
  } while (ascii::take(names, "|"));
  return absent;
}

CsvLayout::CsvLayout(Cells header, const ColumnNames& names, const Dialect* dialect) : CsvLayout() {
  while (!header.empty() && header.back().empty()) header = header.first(header.size() - 1);
  width_ = header.size();
  names_ = HeaderNames(header);
  if (dialect != nullptr && dialect->name.empty()) dialect = nullptr;

  for (std::size_t field = 0; field < field_count; ++field) {
    if (const auto& name = names.fields[field])
      columns_[field] = find_named(header, usual_names[field].name, *name);
  }
  // Whether the field is settled, by the user or the dialect.
  const auto take_named = [&](Field field) {
    const auto at = static_cast<std::size_t>(field);
    if (names.fields[at]) return true;
    const auto& in_dialect = dialect != nullptr ? dialect->columns.fields[at] : std::nullopt;
    return in_dialect && (in_dialect->empty() || find_in_dialect(field, *in_dialect));
  };
  const auto take = [&](std::initializer_list<Field> fields) {
    for (const Field field : fields) {
      if (!take_named(field)) find_usual(header, field);
    }
  };

  take({Field::time, Field::date, Field::symbol});
  take_named(Field::milliseconds);
  if (!has(Field::time)) std::swap(column(Field::time), column(Field::date));
  if (!has(Field::price)) take_named(Field::close);
  if (!has_bars()) take({Field::price, Field::bid, Field::ask});
  if (has_bars() || (!has(Field::price) && !has_quotes())) {
    if (!has_bars()) take({Field::close});
    take({Field::open, Field::high, Field::low, Field::vwap});
    if (!take_named(Field::size)) column(Field::size) = names_.find(bar_volume_names);
    if (!take_named(Field::notional)) column(Field::notional) = names_.find(bar_notional_names);
  } else {
    take({Field::kind, Field::side, Field::bid_size, Field::ask_size});
    if (!take_named(Field::condition)) column(Field::condition) = names_.find("condition");
    if (!has(Field::size)) take_named(Field::total_volume);
    if (!has(Field::total_volume)) take({Field::size});
  }
  find_further(header, names, dialect);
  check_required();
  const auto is_named = [&](Field field) {
    const UsualNames& usual = usual_names[static_cast<std::size_t>(field)];
    return std::ranges::any_of(names_.keys(), [&](const std::string& key) {
      return key == usual.name || (!key.empty() && std::ranges::count(usual.aliases, key) > 0);
    });
  };
  if (dialect == nullptr && has(Field::price) && !names.fields[static_cast<std::size_t>(Field::price)] &&
      is_named(Field::open) && is_named(Field::high) && is_named(Field::low)) {
    doubt_ =
        "there is a price column, so the rows are trades, and open, high and low are not read as a bar's; "
        "--columns close=NAME reads bars, and price=NAME confirms trades";
  }

  allows_extra_cells_ = dialect != nullptr && dialect->extra_cells;
  is_plain_ = dialect == nullptr && further_.empty() && !has_bars() && !has(Field::condition) &&
              !has(Field::total_volume) && !has(Field::milliseconds);
  constexpr std::array not_needed{Field::side, Field::bid, Field::bid_size, Field::ask, Field::ask_size};
  const auto is_last = [&](Field field) { return has(field) && column(field) + 1 == trade_width_; };
  trade_width_ = width_;
  while (has(Field::kind) && std::ranges::any_of(not_needed, is_last)) --trade_width_;
}

std::string_view CsvLayout::cell_or_spare(Cells row, Field field) const {
  const std::string_view own = cell(row, field);
  const std::size_t spare = spares_[static_cast<std::size_t>(field)];
  return own.empty() && spare < row.size() ? row[spare] : own;
}

std::size_t CsvLayout::find_named(Cells header, std::string_view what, const std::string& name) {
  if (name.empty()) return absent;
  const std::string key = column_name_key(name);
  const bool has_exact = std::ranges::find(header, name) != header.end();
  std::size_t found = absent;
  for (std::size_t i = 0; i < header.size(); ++i) {
    // pandas gives its index no name.
    const bool is_by_number = header[i].empty() && name == std::to_string(i + 1);
    if (has_exact ? header[i] != name : names_.keys()[i] != key && !is_by_number) continue;
    if (found != absent) fault_ = fmt::format("two columns are named {}", quote_for_message(name));
    found = i;
    ++known_names_;
  }
  if (found == absent) {
    fault_ =
        fmt::format("no column is named {}, which --columns gives for {}", quote_for_message(name), what);
  }
  return found;
}

bool CsvLayout::find_in_dialect(Field field, std::string_view names) {
  const auto at = static_cast<std::size_t>(field);
  do {
    const std::size_t found = names_.find(ascii::take_while(names, [](char c) { return c != '|'; }));
    if (!has(field)) {
      columns_[at] = found;
    } else if (at < spares_.size() && spares_[at] == absent) {
      spares_[at] = found;
    }
  } while (ascii::take(names, "|"));
  known_names_ += has(field) ? 1 : 0;
  return has(field);
}

/// Among the columns that no other field has taken.
void CsvLayout::find_usual(Cells header, Field field) {
  const UsualNames& usual = usual_names[static_cast<std::size_t>(field)];
  const std::vector<std::string>& keys = names_.keys();
  const auto is_free = [&](std::size_t i) {
    return !keys[i].empty() && std::ranges::count(columns_, i) == 0;
  };
  const std::string own_key = column_name_key(usual.name);
  bool has_own = false;
  for (std::size_t i = 0; i < keys.size(); ++i) has_own = has_own || (keys[i] == own_key && is_free(i));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if ((has_own ? keys[i] != own_key : std::ranges::count(usual.aliases, keys[i]) == 0) || !is_free(i))
      continue;
    ++known_names_;
    if (has(field)) {
      fault_ = fmt::format("the columns {} and {} could both be the {}; choose with --columns {}=NAME",
                           quote_for_message(header[column(field)]), quote_for_message(header[i]), usual.name,
                           usual.name);
      return;
    }
    column(field) = i;
  }
}

void CsvLayout::find_further(Cells header, const ColumnNames& names, const Dialect* dialect) {
  for (const auto& [name, in_header] : names.further) {
    const auto* alias = dialect != nullptr ? further_named(dialect->columns.further, name) : nullptr;
    const std::size_t found = in_header          ? find_named(header, name, *in_header)
                              : alias != nullptr ? names_.find(alias->in_header.value_or("") + "|" + name)
                                                 : names_.find(name);
    if (found != absent) further_.push_back({name, found});
  }
}

void CsvLayout::check_required() {
  if (!fault_.empty()) return;
  const auto* missing = std::ranges::find_if(bar_prices, [&](Field field) { return !has(field); });
  if (!has(Field::time)) {
    const bool is_unnamed = !names_.keys().empty() && names_.keys()[0].empty();
    fault_ = fmt::format("there is no time column; name it with --columns time=NAME{}",
                         is_unnamed ? ", or time=1 for the first, which has no name" : "");
  } else if (has_bars() && missing != bar_prices.end()) {
    fault_ = fmt::format(
        "there is a close but no {0} column; name it with --columns {0}=NAME, or read each close as a trade "
        "with "
        "--columns price=close",
        field_name(*missing));
  } else if (has_bars() && (has(Field::price) || has_quotes() || has(Field::total_volume))) {
    fault_ =
        "--columns names both a bar's close and the columns of trades or quotes; a row is one or the other";
  } else if (!has_bars() && !has(Field::price) && !has_quotes()) {
    fault_ = "there is no price column, and no bid or ask; name it with --columns price=NAME";
  } else if (has(Field::size) && has(Field::total_volume)) {
    fault_ = "--columns names both size and total_volume; name one";
  }
}

}  // namespace tapewarp
