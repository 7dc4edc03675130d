// Uploads a file of any size, scores it, and downloads each user's value as CSV.
// Usage: node transfer.js HOST:PORT PREDICTIONS.csv OUT.csv
// The file has the columns user, item, rating and prediction.
import { createReadStream, createWriteStream } from "node:fs";
import { basename } from "node:path";
import { pipeline } from "node:stream/promises";
import { call, connect, deadline } from "./recgauge.js";

const [address, source, target] = process.argv.slice(2);
const client = connect(address);

async function* pieces(path) {
  for await (const content of createReadStream(path, { highWaterMark: 1 << 20 })) {
    yield { file: { name: basename(path), content } };
  }
  yield { last: true }; // Without this, the server takes the upload for broken and stores nothing.
}

const { uploadId } = await new Promise((resolve, reject) => {
  const stream = client.Upload(deadline(), (error, reply) => (error ? reject(error) : resolve(reply)));
  pipeline(pieces(source), stream).catch(reject);
});

const { results } = await call(client, "Evaluate", { predictions: { uploadId }, metrics: ["mae"], perUser: true });
const [{ metric, estimate, counts, perUser }] = results;
console.log("evaluate", metric, estimate.value, estimate.low, estimate.high, counts.users);

// A large result is an id. A small one is inline, and needs no Download.
if (perUser.uploadId) {
  const download = client.Download({ uploadId: perUser.uploadId, format: "csv" }, deadline());
  await pipeline(
    download.map((piece) => piece.content),
    createWriteStream(target),
  );
} else {
  console.log(perUser.columns.map(({ name, texts, numbers }) => ({ [name]: [...texts, ...numbers] })));
}
client.close();
