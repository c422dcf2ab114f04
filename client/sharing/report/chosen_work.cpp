#include "sharing/report/chosen_work.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cpc::client {
namespace {

class SomeRows : public RowStore {
public:
    SomeRows(std::shared_ptr<const RowStore> all, std::vector<std::size_t> rows)
        : all_(std::move(all)), rows_(std::move(rows)) {}

    std::size_t size() const override { return rows_.size(); }
    Head head(std::size_t row) const override { return all_->head(rows_[row]); }
    FieldValue field(std::size_t row, const char* name) const override {
        return all_->field(rows_[row], name);
    }
    Amount amount(std::size_t row, std::size_t event, Part part) const override {
        return all_->amount(rows_[row], event, part);
    }

private:
    std::shared_ptr<const RowStore> all_;
    std::vector<std::size_t> rows_;
};

}  // namespace

Choice::Choice(std::string name, const Shares* shares) : name_(std::move(name)), shares_(shares) {
    std::vector<std::string> names;
    if (shares != nullptr) {
        std::ranges::transform(shares->accounts(), std::back_inserter(names), &Account::name);
    }
    if (shares != nullptr && std::ranges::count(names, name_) == 0) {
        throw Error("report on " + quote(name_), "the shares file has no account of that name", 0,
                    suggest(name_, names).erase(0, 1));
    }
}

bool Choice::has(const Line& line) const {
    for (const Account* account = line.account; account != nullptr;
         account = account->parent ? &shares_->accounts()[*account->parent] : nullptr) {
        if (account->name == name_) {
            return true;
        }
    }
    const auto joined = [&](const char* separator) {
        std::string texts;
        for (const Line::Key& key : line.keys) {
            texts += (&key == line.keys.data() ? "" : separator) + key.text.value_or(key.name());
        }
        return texts;
    };
    return line.is_party() && !line.keys.empty() && (joined(",") == name_ || joined(", ") == name_);
}

Table ChosenWork::history(const Query& query) {
    Query both = query;
    both.by = Grouping(parties_.by.names() + ',' + query.by.names());
    both.limit.reset();
    if (parties_.by.has("cgroup")) {
        const bool deeper = query.by.has("cgroup") && (!query.depth || query.depth > parties_.depth);
        both.depth = deeper && shares_ != nullptr && parties_.depth ? query.depth : parties_.depth;
    }
    Table table = source_.history(both);
    table.keys = split(parties_.by.names(), ',');
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < table.rows(); ++row) {
        if (choice_.has(line_for(table, row, shares_))) {
            rows.push_back(row);
        }
    }
    table.keys = split(query.by.names(), ',');
    table.store = std::make_shared<SomeRows>(table.store, std::move(rows));
    return table;
}

}  // namespace cpc::client
