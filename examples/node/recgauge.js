// Loads the protos at run time, so there are no stubs to generate.
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const protos = protoLoader.loadSync(["recgauge/v1/service.proto", "recgauge/v1/error.proto"], {
  includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
  defaults: true, // A count of 0 is 0. An undefined number is `optional`, so it stays undefined.
  enums: String,
  longs: Number, // Exact for counts and row numbers. Use String to download ids or times past 2^53.
});

export function connect(address) {
  const { EvaluationService } = grpc.loadPackageDefinition(protos).recgauge.v1;
  return new EvaluationService(address, grpc.credentials.createInsecure());
}

export const deadline = () => ({ deadline: Date.now() + 60_000 });

export const call = (client, method, request) => promisify(client[method]).call(client, request, deadline());

// Undefined if the failure did not come from the service, as when it is out of reach.
export function errorDetail(error) {
  const [bytes] = error.metadata?.get("recgauge-error-bin") ?? [];
  return bytes && protos["recgauge.v1.ErrorDetail"].deserialize(bytes);
}
