// The folder through which servers report to the `tally` that runs their suite. It lasts for one run, and both programs
// are of one release, so what it holds may change freely.
//
// Each server has a journal there, which it keeps locked while it lives. It writes to that before it answers a request,
// so even a server that is killed loses no call. A line of a journal is JSON, of one of three kinds:
//
//   {"canister": LABEL, "name": ..., "hash": ..., "bytes": ..., "module": ..., "methods": [...]}
//       What may help to name a canister. `name` is the one that `icp` has given it, if any.
//   {"canister": LABEL, "method": ..., "costs": ...}
//       The next row of the table. They are numbered from 0.
//   [ROW, INSTANCE, CALL_CONTEXT, INSTRUCTIONS, CYCLES, HEAP_GROWTH_BYTES, STABLE_GROWTH_BYTES]
//       An execution. CALL_CONTEXT is 0 if it is the whole of its call, and ROW is -1 - ROW if it is a callback.
//
// As it ends, a server also leaves its packed profile, in which a call has the name LABEL.METHOD.
#pragma once

namespace tally::support {

/// Names the folder.
inline constexpr const char* kSuiteVariable = "TALLY_SUITE_FOLDER";
/// It is removed before the last servers are ended. A server that does not find it would be left behind, and so stops.
inline constexpr const char* kOpenFile = "open";
/// If the folder has this file, profiles are by line.
inline constexpr const char* kWantsLinesFile = "by-line";
inline constexpr const char* kJournalExtension = ".journal";
inline constexpr const char* kPackedProfileExtension = ".profile";

}  // namespace tally::support
