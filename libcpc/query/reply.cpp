#include "query/reply.hpp"

#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "query/row_reader.hpp"

namespace cpc::query {
namespace {

/// Takes nlohmann's SAX events. Unlike its document, they keep the digits of an integer past 64 bits.
class ReplyReader {
public:
    explicit ReplyReader(cpcq_answer& rows) : rows_(rows) {}

    bool null() { return scalar({}); }
    bool boolean(bool value) { return scalar({CPCQ_BOOL, false, value ? 1U : 0U}); }
    bool number_unsigned(std::uint64_t value) { return scalar({CPCQ_INT, false, value}); }
    bool number_integer(std::int64_t value) {
        return scalar({CPCQ_INT, value < 0, value < 0 ? -static_cast<Count>(value) : value});
    }
    bool number_float(double value, const std::string& digits) {
        const auto count = parse_count(digits);
        return scalar(count ? Scalar{CPCQ_INT, false, *count} : Scalar{CPCQ_REAL, false, 0, value});
    }
    bool string(const std::string& text) { return scalar({.type = CPCQ_TEXT, .text = text}); }
    static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }

    bool start_object(std::size_t /*size*/) { return open(CPCQ_MAP); }
    bool start_array(std::size_t /*size*/) { return open(CPCQ_LIST); }
    bool end_object() { return close(); }
    bool end_array() { return close(); }

    bool key(const std::string& name) {
        if (in_rows_) {
            rows_.key(name);
        } else {
            key_ = name;
        }
        return true;
    }

    static bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const std::exception& /*why*/) {
        return false;
    }

    cpcq_value take() { return std::move(root_); }

private:
    // A value is freed by recursion.
    static constexpr std::size_t deepest = 32;

    cpcq_value& add(cpcq_type type) {
        cpcq_value& value = path_.empty() ? root_ : path_.back()->members.emplace_back();
        value.type = type;
        value.key = std::exchange(key_, {});
        return value;
    }

    bool scalar(const Scalar& read) {
        if (in_rows_) {
            rows_.scalar(read);
            return true;
        }
        cpcq_value& value = add(read.type);
        value.negative = read.negative;
        value.magnitude = read.magnitude;
        value.real = read.real;
        value.text = read.text;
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
        return path_.size() <= deepest;
    }

    bool close() {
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
};

std::string parameter(const cpcq_value& reply, const char* name) {
    const char* text = cpcq_value_text(cpcq_value_get(cpcq_value_get(&reply, "parameters"), name));
    return text != nullptr ? text : "";
}

}  // namespace

cpcq_value parse_reply(std::string_view json, cpcq_answer& rows) {
    ReplyReader reader(rows);
    const bool parsed = nlohmann::json::sax_parse(json, &reader);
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
