archive:
  instructions: 16638
  functions:
    "[heap pages]": 1000
    "[stable pages]": 4000
    archive: 45
    ic0.msg_reply: 500
    ic0.msg_reply_data_append: 800
    ic0.stable64_grow: 100
    ic0.stable64_read: 140
    ic0.stable64_write: 10040
    reply: 13
draft:
  instructions: 2225
  functions:
    draft: 11
    ic0.msg_reply: 500
    ic0.msg_reply_data_append: 800
    reply: 13
    scribble: 901
preview:
  instructions: 12605
  functions:
    "[heap pages]": 1000
    answered: 6
    ask_for_draft: 36
    draft: 11
    ic0.call_new: 1515
    ic0.call_perform: 5000
    ic0.canister_self_copy: 510
    ic0.canister_self_size: 1000
    ic0.msg_reply: 1000
    ic0.msg_reply_data_append: 1600
    reply: 26
    scribble: 901
publish:
  instructions: 12605
  functions:
    "[heap pages]": 1000
    answered: 6
    ask_for_draft: 36
    draft: 11
    ic0.call_new: 1515
    ic0.call_perform: 5000
    ic0.canister_self_copy: 510
    ic0.canister_self_size: 1000
    ic0.msg_reply: 1000
    ic0.msg_reply_data_append: 1600
    reply: 26
    scribble: 901
write:
  instructions: 80997
  functions:
    "[heap pages]": 28000
    ic0.debug_print: 360
    ic0.msg_reply: 500
    ic0.msg_reply_data_append: 800
    reply: 13
    scribble: 901
    write: 50423
