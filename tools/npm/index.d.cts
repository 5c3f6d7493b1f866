/** The absolute path of `tally-server`, for `PocketIcServer.start({ binPath: serverPath })` or `POCKET_IC_BIN`. */
export const serverPath: string;

/** The absolute path of `tally`. */
export const tallyPath: string;
