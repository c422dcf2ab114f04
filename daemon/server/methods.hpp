#pragma once

#include "server/call.hpp"
#include "server/client.hpp"

namespace cpc {

/// Calls the method that `call` names. Each method replies, now or later, or throws Refusal or Error.
void dispatch(Client& client, Call& call);

/// The database can hold far more rows than memory can.
Selection with_row_cap(Selection selection);

void get_status(Client& client, Call& call);
void get_totals(Client& client, Call& call);
void read_thread(Client& client, Call& call);
void map_thread(Client& client, Call& call);
void get_history(Client& client, Call& call);
void get_waits(Client& client, Call& call);
void get_causes(Client& client, Call& call);
void get_batch(Client& client, Call& call);
void watch(Client& client, Call& call);
void track_descendants(Client& client, Call& call);
void get_descendants(Client& client, Call& call);
void set_labels(Client& client, Call& call);
void get_labels(Client& client, Call& call);
void pause_counting(Client& client, Call& call);
void resume_counting(Client& client, Call& call);

}  // namespace cpc
