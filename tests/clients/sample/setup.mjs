// A suite as teams write it: one server for all the workers. It knows nothing of tally.
import { PocketIcServer } from "@dfinity/pic";

let server;

export async function globalSetup() {
  server = await PocketIcServer.start();
  process.env.PIC_URL = server.getUrl();
}

export const globalTeardown = () => server.stop();
