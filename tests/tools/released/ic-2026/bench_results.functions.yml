archive:
  instructions: 491598
  functions:
    "[heap pages]": 160000
    "[stable pages]": 320000
    archive: 45
    ic0.msg_reply: 500
    ic0.msg_reply_data_append: 800
    ic0.stable64_grow: 100
    ic0.stable64_read: 120
    ic0.stable64_write: 10020
    reply: 13
draft:
  instructions: 82225
  functions:
    "[heap pages]": 80000
    draft: 11
    ic0.msg_reply: 500
    ic0.msg_reply_data_append: 800
    reply: 13
    scribble: 901
preview:
  instructions: 411605
  functions:
    "[heap pages]": 400000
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
  instructions: 331605
  functions:
    "[heap pages]": 320000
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
  instructions: 532997
  functions:
    "[heap pages]": 480000
    ic0.debug_print: 360
    ic0.msg_reply: 500
    ic0.msg_reply_data_append: 800
    reply: 13
    scribble: 901
    write: 50423
