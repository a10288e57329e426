// Loads and runs models on onnxruntime-web's wasm backend. It speaks as serving.py does.
const fs = require("node:fs");
const readline = require("node:readline");
const ort = require("onnxruntime-web");

const ARRAYS = {
  float32: Float32Array, float64: Float64Array, float16: Uint16Array, bool: Uint8Array,
  int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
  int4: Uint8Array, uint4: Uint8Array,
};

function decode(value) {
  if (value?.dtype === "string") return new ort.Tensor("string", value.data, value.shape);
  if (!ARRAYS[value?.dtype]) throw new TypeError("its Tensor class cannot hold an input");
  const bytes = Uint8Array.from(Buffer.from(value.data, "base64"));
  return new ort.Tensor(value.dtype, new ARRAYS[value.dtype](bytes.buffer), value.shape);
}

async function attempt({ model, feeds }) {
  let session;
  try {
    session = await ort.InferenceSession.create(Buffer.from(model, "base64"), { logSeverityLevel: 4 });
    await session.run(Object.fromEntries(Object.entries(feeds).map(([n, v]) => [n, decode(v)])));
    return ["ran", ""];
  } catch (error) {
    if (error instanceof WebAssembly.RuntimeError) process.exit(1); // its memory is spoilt
    return [session ? "failed" : "refused", String(error).slice(-600)];
  } finally {
    await session?.release();
  }
}

(async () => {
  ort.env.wasm.numThreads = 1;
  ort.env.logLevel = "fatal";
  console.log = console.error;
  for await (const line of readline.createInterface({ input: process.stdin })) {
    fs.writeSync(1, JSON.stringify(await attempt(JSON.parse(line))) + "\n");
  }
})();
