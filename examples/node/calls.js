// Evaluate, Compare and Split on tables sent inline, and how to read an error.
// Usage: node calls.js HOST:PORT
import { call, connect, errorDetail } from "./recgauge.js";

const client = connect(process.argv[2] ?? "127.0.0.1:50051");

const test = {
  columns: [
    { name: "user", texts: ["u1", "u2", "u3", "u4"] },
    { name: "item", texts: ["a", "b", "c", "a"] },
  ],
};
// Without a rank or a score, the order of the rows is the ranking.
const lists = (items) => ({
  columns: [
    { name: "user", texts: ["u1", "u1", "u2", "u2", "u3", "u3", "u4", "u4"] },
    { name: "item", texts: items },
  ],
});
const oldLists = lists(["b", "a", "a", "b", "a", "b", "b", "c"]);
const newLists = lists(["a", "b", "b", "c", "a", "c", "b", "c"]);

const evaluation = await call(client, "Evaluate", { test, recommendations: newLists, metrics: ["ndcg@2", "recall@2"] });
for (const { metric, estimate, counts } of evaluation.results) {
  console.log("evaluate", metric, estimate.value, estimate.low, estimate.high, counts.users);
}

const systems = [
  { name: "old", recommendations: oldLists },
  { name: "new", recommendations: newLists },
];
const comparison = await call(client, "Compare", { metrics: ["ndcg@2"], offline: { test, systems } });
for (const { metric, estimate, pValue, verdict } of comparison.differences) {
  console.log("compare", metric, estimate.value, estimate.low, estimate.high, pValue, verdict);
}

const interactions = {
  columns: [
    { name: "user", texts: ["u1", "u1", "u1", "u2", "u2", "u2"] },
    { name: "item", texts: ["a", "b", "c", "a", "b", "c"] },
    { name: "timestamp", integers: [30, 10, 20, 40, 60, 50] },
  ],
};
const split = await call(client, "Split", { interactions, strategy: "leave_last", n: 1 });
for (const part of ["train", "test"]) {
  // Past a size, `rowNumbers` holds an `uploadId` in place of columns: see transfer.js.
  console.log("split", part, ...split.folds[0][part].rowNumbers.columns[0].integers);
}

try {
  const scores = { name: "score", numbers: [0.9, 0.8, NaN, 0.6, 0.5, 0.4, 0.3, 0.2] };
  await call(client, "Evaluate", { test, recommendations: { columns: [...newLists.columns, scores] } });
} catch (error) {
  const detail = errorDetail(error);
  if (!detail) throw error;
  console.log("error", detail.reason, detail.table, detail.column, detail.row);
}
client.close();
