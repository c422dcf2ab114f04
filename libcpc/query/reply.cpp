#include "query/reply.hpp"

#include <rapidjson/reader.h>

#include <cerrno>
#include <charconv>
#include <utility>

#include "base/text.hpp"
#include "query/row_reader.hpp"

namespace cpc::query {
namespace {

/// Takes the events of RapidJSON's reader, which hands over each number's digits and so rounds nothing.
/// With nlohmann's, lexing was half the cost of a long listing.
class ReplyReader : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, ReplyReader> {
public:
    explicit ReplyReader(cpcq_answer& rows) : rows_(rows) {}

    bool Null() { return scalar({}); }
    bool Bool(bool value) { return scalar({CPCQ_BOOL, false, value ? 1U : 0U}); }
    bool String(const char* text, unsigned size, bool /*copy*/) { return scalar({CPCQ_TEXT}, {text, size}); }
    bool RawNumber(const char* text, unsigned size, bool /*copy*/) {
        const std::string_view digits(text, size);
        const bool negative = digits.starts_with('-');
        if (const auto magnitude = parse_count(digits.substr(negative ? 1 : 0))) {
            return scalar({CPCQ_INT, negative, *magnitude});
        }
        double real = 0;
        return std::from_chars(text, text + size, real).ec == std::errc{} &&
               scalar({CPCQ_REAL, false, 0, real});
    }

    bool StartObject() { return open(CPCQ_MAP); }
    bool StartArray() { return open(CPCQ_LIST); }
    bool EndObject(unsigned /*members*/) { return close(); }
    bool EndArray(unsigned /*members*/) { return close(); }

    bool Key(const char* name, unsigned size, bool /*copy*/) {
        if (in_rows_) {
            rows_.key({name, size});
        } else {
            key_.assign(name, size);
        }
        return true;
    }

    cpcq_value take() { return std::move(root_); }

private:
    // A value is parsed and freed by recursion.
    static constexpr std::size_t deepest = 32;

    cpcq_value& add(cpcq_type type) {
        cpcq_value& value = path_.empty() ? root_ : path_.back()->members.emplace_back();
        value.type = type;
        value.key = std::exchange(key_, {});
        return value;
    }

    bool scalar(const Scalar& read, std::string_view text = {}) {
        if (in_rows_) {
            rows_.scalar(read, text);
            return true;
        }
        cpcq_value& value = add(read.type);
        static_cast<Scalar&>(value) = read;
        value.text = text;
        return true;
    }

    bool open(cpcq_type type) {
        if (in_rows_) {
            rows_.open(type);
        } else if (type == CPCQ_LIST && key_ == "rows" && path_.size() == 3 && path_[2]->key == "answer") {
            in_rows_ = true;
        } else {
            path_.push_back(&add(type));
        }
        return ++depth_ <= deepest;
    }

    bool close() {
        --depth_;
        if (!in_rows_) {
            path_.pop_back();
        } else if (rows_.between_rows()) {
            in_rows_ = false;
        } else {
            rows_.close();
        }
        return true;
    }

    cpcq_value root_;
    std::vector<cpcq_value*> path_;
    std::string key_;
    RowReader rows_;
    bool in_rows_ = false;
    std::size_t depth_ = 0;
};

std::string parameter(const cpcq_value& reply, const char* name) {
    const char* text = cpcq_value_text(cpcq_value_get(cpcq_value_get(&reply, "parameters"), name));
    return text != nullptr ? text : "";
}

}  // namespace

cpcq_value parse_reply(char* json, cpcq_answer& rows) {
    ReplyReader reader(rows);
    rapidjson::InsituStringStream text(json);
    const bool parsed =
        !rapidjson::Reader()
             .Parse<rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag>(text, reader)
             .IsError();
    cpcq_value reply = reader.take();
    if (!parsed || reply.type != CPCQ_MAP) {
        throw malformed("it is not a varlink message");
    }
    return reply;
}

Error malformed(const std::string& cause) {
    return {"read the daemon's reply", cause, EPROTO, "Check that the socket is cpcd's."};
}

Error refusal(const cpcq_value& reply, const std::string& operation) {
    const char* text = cpcq_value_text(cpcq_value_get(&reply, "error"));
    const std::string name = text != nullptr ? text : "";
    const int code = name.ends_with(".PermissionDenied")                                 ? EACCES
                     : name.ends_with(".LimitExceeded")                                  ? EDQUOT
                     : name.ends_with(".Refused") || name.ends_with(".InvalidParameter") ? EINVAL
                                                                                         : 0;
    if (const std::string message = parameter(reply, "message"); !message.empty()) {
        return Error::relayed(message, code);
    }
    if (name == "org.varlink.service.InvalidParameter") {
        return {operation, "the daemon refuses the value of " + quote(parameter(reply, "parameter")), code};
    }
    return {operation, "the daemon answered " + quote(name), code,
            "Check that the socket is cpcd's, and that cpcd is no older than this program."};
}

}  // namespace cpc::query
