// The server's mocks of outcalls, and its snapshot folders.
#include <filesystem>

#include "runtime/snapshots/snapshot_transfer.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch.hpp"
#include "tests/tools/server_client.hpp"

namespace tally::test {
namespace {

namespace fs = std::filesystem;

Json http_reply(std::string_view body) {
  return {
      {"CanisterHttpReply", {{"status", 200}, {"headers", Json::array()}, {"body", server::base64(bytes_of(body))}}}};
}

Json http_reject(int code, const std::string& message) {
  return {{"CanisterHttpReject", {{"reject_code", code}, {"message", message}}}};
}

/// A canister that waits for an outcall.
class Outcall : public Client {
 public:
  explicit Outcall(std::string_view fields = "", const std::string& method = "http_request", std::string_view more = "")
      : Client(R"({"application": [{}]})", 16, more) {
    const std::string arg = fmt::format(
        R"((record {{ url = "https://example.test"; method = variant {{ get }}; headers = vec {{}}; {} }}))", fields);
    call_ = forward(deploy(), method, arg, 1'000'000'000'000);
    tick(2);
    listed = post("read/get_canister_http").at(0);
  }

  void mock(const Json& response, const std::vector<Json>& additional = {}) {
    answer("update/mock_canister_http", {{"response", response}, {"additional_responses", additional}});
  }
  void mock_flexible(const std::vector<Json>& responses) {
    answer("update/mock_flexible_canister_http", {{"responses", responses}});
  }
  bool is_pending() { return !post("read/get_canister_http").empty(); }
  std::string outcome() { return printable(text_of(await(call_))); }

  Json listed;

 private:
  void answer(const std::string& operation, Json body) {
    body["subnet_id"] = listed["subnet_id"];
    body["request_id"] = listed["request_id"];
    post(operation, body);
  }

  Json call_;
};

TEST_CASE("server: an outcall that nobody answers times out after 60 seconds") {
  Outcall outcall;
  outcall.advance(59 * kSecond);
  outcall.tick();
  CHECK(outcall.is_pending());
  outcall.advance(2 * kSecond);
  CHECK(outcall.outcome() == "2Canister http request timed out");
  CHECK(!outcall.is_pending());
}

TEST_CASE("server: outcalls are listed with their replication and pricing") {
  const Json replicated = Outcall().listed;
  CHECK(replicated["replication"] == "FullyReplicated");
  CHECK(replicated["pricing_version"] == "Legacy");
  CHECK(Outcall("is_replicated = opt false").listed["replication"] == "NonReplicated");
}

TEST_CASE("server: nine of thirteen nodes must agree on a response") {
  const auto outcome = [](std::size_t agreeing) {
    Outcall outcall;
    std::vector<Json> others(12, http_reply("many"));
    std::fill(others.begin(), others.end() - static_cast<int>(agreeing), http_reply("few"));
    outcall.mock(http_reply("few"), others);
    return outcall.outcome();
  };
  CHECK_HAS(outcome(9), "many");
  CHECK_HAS(outcome(8), "2No consensus could be reached.");
}

TEST_CASE("server: a wrong mock is refused, and the outcall still waits") {
  Outcall outcall;
  CHECK_REFUSED(outcall.mock(http_reply("a"), {http_reply("a")}), "InvalidMockCanisterHttpResponses((2, 13))");
  CHECK_REFUSED(outcall.mock(http_reject(0, "")), "InvalidRejectCode(0)");
  CHECK_REFUSED(outcall.mock(http_reject(7, "")), "InvalidRejectCode(7)");
  CHECK_REFUSED(outcall.mock(http_reject(2, repeated("x", 1025))), "CanisterHttpRejectMessageTooLong((1025, 1024))");
  CHECK_REFUSED(outcall.mock_flexible({http_reply("a")}), "NotAFlexibleCanisterHttpRequest");
  outcall.mock(http_reject(2, "refused"));
  CHECK(outcall.outcome() == "2refused");
  CHECK_REFUSED(outcall.mock(http_reply("a")), "InvalidCanisterHttpRequestId");
  outcall.listed["subnet_id"] = wrapped("subnet_id", Principal::anonymous());
  CHECK_REFUSED(outcall.mock(http_reply("a")), "SubnetNotFound");
}

TEST_CASE("server: a flexible outcall gets the responses of several nodes") {
  Outcall outcall(
      "replication = opt record { total_requests = 3 : nat32; min_responses = 2 : nat32; max_responses = 3 : nat32 }",
      "flexible_http_request", R"(, "icp_config": {"beta_features": "Enabled"})");
  CHECK(outcall.listed["replication"] ==
        Json::parse(R"({"Flexible": {"total_requests": 3, "min_responses": 2, "max_responses": 3}})"));
  CHECK(outcall.listed["pricing_version"] == "PayAsYouGo");
  CHECK_REFUSED(outcall.mock_flexible(std::vector(4, http_reply("a"))), "TooManyMockCanisterHttpResponses((4, 3))");
  outcall.mock_flexible({http_reply("first"), http_reply("second")});
  const std::string outcome = outcall.outcome();
  CHECK_HAS(outcome, "first");
  CHECK_HAS(outcome, "second");
}

/// A canister with globals of each type, a heap of more than one piece, stable memory and a chunk; and its snapshot.
class Snapshotted : public Client, public Scratch {
 public:
  Snapshotted() {
    install(canister, R"((module
      (import "ic0" "stable64_grow" (func $grow (param i64) (result i64)))
      (import "ic0" "stable64_write" (func $write (param i64 i64 i64)))
      (import "ic0" "msg_reply_data_append" (func $append (param i32 i32))) (import "ic0" "msg_reply" (func $reply))
      (memory 32) (global $count (mut i32) (i32.const -5)) (global (mut i64) (i64.const -1))
      (global (mut f32) (f32.const 0.1)) (global (mut f64) (f64.const -inf)) (global (mut v128) (v128.const i64x2 -1 -1))
      (func (export "canister_init") (drop (call $grow (i64.const 1))) (i32.store (i32.const 2050000) (i32.const 0x6c696174))
        (call $write (i64.const 0) (i64.const 2050000) (i64.const 4)))
      (func (export "canister_query read") (call $append (i32.const 2050000) (i32.const 4)) (call $reply))))");
    manage("upload_chunk", canister, R"(chunk = blob "a chunk")");
    const candid::Value taken = manage("take_canister_snapshot", canister);
    snapshot.assign(taken.field("id").as_blob().begin(), taken.field("id").as_blob().end());
  }

  void download(const std::string& folder, const Bytes& id) {
    post("update/canister_snapshot_download", request(folder, {{"snapshot_id", server::base64(id)}}));
  }
  Bytes upload(const std::string& folder, const std::optional<Bytes>& replaced = {}) {
    const Json replace = replaced ? Json{{"snapshot_id", server::base64(*replaced)}} : Json();
    return server::bytes_member(
        post("update/canister_snapshot_upload", request(folder, {{"replace_snapshot", replace}})), "snapshot_id");
  }
  std::size_t snapshots() { return manage("list_canister_snapshots", canister).items().size(); }
  [[nodiscard]] std::string chunk_file(const std::string& folder) const {
    return fs::directory_iterator(path(folder + "/wasm_chunk_store"))->path();
  }

  Principal canister = create();
  Bytes snapshot;

 private:
  [[nodiscard]] Json request(const std::string& folder, Json body) const {
    body["sender"] = wrapped("principal_id", Principal::anonymous());
    body["canister_id"] = wrapped("canister_id", canister);
    body["snapshot_dir"] = path(folder);
    return body;
  }
};

TEST_CASE("server: a snapshot goes to a folder, and from there to another canister") {
  Snapshotted server;
  server.download("new/first", server.snapshot);
  const std::string text = read_text(server.path("new/first/metadata.json"));
  CHECK(text.starts_with("{\n  \"source\": {\n    \"taken_from_canister\": null\n  },\n  \"taken_at_timestamp\": "));
  CHECK_HAS(text, "\"v128\": 340282366920938463463374607431768211455\n");
  const Json first = server::parse_json(text);
  CHECK(first["globals"][0] == Json{{"i32", -5}});
  CHECK(first["wasm_memory_size"] == 32 << 16);
  CHECK(first["global_timer"] == "inactive");
  CHECK(read_text(server.chunk_file("new/first")) == "a chunk");

  server.canister = server.create();
  const Bytes uploaded = server.upload("new/first");
  server.download("second", uploaded);
  const Json second = server::parse_json(read_text(server.path("second/metadata.json")));
  CHECK(second["source"].contains("metadata_upload"));
  for (const char* key : {"globals", "wasm_chunk_store", "global_timer", "on_low_wasm_memory_hook_status"})
    CHECK(second[key] == first[key]);
  for (const std::string file : {"/wasm_module.bin", "/wasm_memory.bin", "/stable_memory.bin"})
    CHECK(read_bytes(server.path("second" + file)) == read_bytes(server.path("new/first" + file)));
  server.manage("load_canister_snapshot", server.canister, "snapshot_id = " + blob_text(uploaded));
  CHECK(text_of(server.query({server.canister, "read"})) == "tail");

  CHECK(server.upload("second", uploaded) != uploaded);
  CHECK(server.snapshots() == 1);
}

TEST_CASE("server: a download needs a new or empty folder, and a failed one leaves nothing") {
  Snapshotted server;
  server.write("used/notes.txt", "mine");
  for (const char* folder : {"used", "new/../used"})
    CHECK_REFUSED(server.download(folder, server.snapshot),
                  "InvalidCanisterSnapshotDirectory(\"Snapshot directory is not empty\")");
  CHECK_REFUSED(server.download("used/notes.txt/inner", server.snapshot), "Could not create snapshot directory");
  CHECK_REFUSED(server.download("new", Bytes(18)), "CanisterSnapshotError");
  CHECK(!fs::exists(server.path("new")));

  fs::create_directory(server.path("empty"));
  for (const char* folder : {"empty", "new/inner"}) {
    // The metadata and the module arrive, and the heap does not.
    int calls = 0;
    const runtime::ManagementCall failing = [&](const std::string& method, Bytes arg) {
      if (++calls == 3) return Response{Reject{ErrorCode::canister_out_of_cycles, "out of cycles"}, {}};
      return Response{{}, server.update({{}, method, std::move(arg)})};
    };
    CHECK_REFUSED(runtime::download_snapshot(failing, server.canister, server.snapshot, server.path(folder)),
                  "out of cycles");
  }
  CHECK(!fs::exists(server.path("new")));
  CHECK(fs::is_empty(server.path("empty")));
  CHECK_NOTHROW(server.download("empty", server.snapshot));
}

TEST_CASE("server: an upload reads only the folder's own files, and a failed one changes no snapshot") {
  Snapshotted server;
  server.download("folder", server.snapshot);
  const auto refused = [&](const char* cause) { CHECK_REFUSED(server.upload("folder", server.snapshot), cause); };
  const auto edit = [&](const char* key, const Json& value) {
    Json metadata = server::parse_json(read_text(server.path("folder/metadata.json")));
    metadata[key] = value;
    server.write("folder/metadata.json", metadata.dump());
  };
  SUBCASE("a link") {
    const std::string chunk = server.chunk_file("folder");
    fs::remove(chunk);
    fs::create_symlink(server.write("outside", "a chunk"), chunk);
    refused("it is a link");
  }
  SUBCASE("a name for a hash") {
    edit("wasm_chunk_store", {{{"hash", "../../outside"}}});
    refused("'hash' must be a list");
  }
  SUBCASE("a global that does not fit") {
    edit("globals", {{{"i32", 1LL << 31}}});
    refused("'i32' must be a number that fits");
  }
  SUBCASE("a short file") {
    server.write("folder/stable_memory.bin", "cut");
    refused("it has 3 bytes, and metadata.json says 65536");
  }
  SUBCASE("no metadata") {
    fs::remove(server.path("folder/metadata.json"));
    refused("Could not read metadata file");
  }
  SUBCASE("nothing to replace") { CHECK_REFUSED(server.upload("folder", Bytes(18)), "CanisterSnapshotError"); }
  const candid::Value listed = server.manage("list_canister_snapshots", server.canister);
  REQUIRE(listed.items().size() == 1);
  CHECK(to_hex(listed.items()[0].field("id").as_blob()) == to_hex(server.snapshot));
}

}  // namespace
}  // namespace tally::test
