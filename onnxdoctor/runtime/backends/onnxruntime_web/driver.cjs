// Holds sessions of onnxruntime-web for node.py, which describes the messages.
// Usage: node driver.cjs PACKAGE THREADS
"use strict";
const fs = require("node:fs");
const { createRequire } = require("node:module");

const [folder, threads] = process.argv.slice(2);
console.log = console.info = console.error; // standard output carries the answers
const ort = createRequire(`${folder}/package.json`)("onnxruntime-web");
ort.env.wasm.numThreads = Number(threads);
ort.env.logLevel = "fatal";

const ARRAYS = {
  float32: Float32Array, float64: Float64Array, float16: Uint16Array, bool: Uint8Array,
  int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
  int4: Uint8Array, uint4: Uint8Array,
};
const sessions = new Map();

function decoded(name, { dtype, shape, texts, part }, parts) {
  if (texts) return new ort.Tensor("string", texts, shape);
  if (!ARRAYS[dtype]) throw new TypeError(`JavaScript has no tensor of ${dtype}, for \`${name}\``);
  return new ort.Tensor(dtype, new ARRAYS[dtype](parts[part].buffer), shape);
}

function encoded({ type, dims, data }, parts) {
  if (type === "string") return { dtype: type, shape: dims, texts: data };
  parts.push(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
  return { dtype: type, shape: dims, part: parts.length - 1 };
}

function mapped(object, change) {
  return Object.fromEntries(Object.entries(object).map(([name, item]) => [name, change(name, item)]));
}

const METHODS = {
  async open({ key, level, path, data = {} }, parts) {
    const options = { graphOptimizationLevel: level, logSeverityLevel: 4 };
    const files = Object.entries(data).map(([name, file]) => ({ path: name, data: fs.readFileSync(file) }));
    if (files.length) options.externalData = files;
    sessions.set(key, await ort.InferenceSession.create(path ? fs.readFileSync(path) : parts[0], options));
    return [{}];
  },

  async close({ key }) {
    await sessions.get(key).release();
    sessions.delete(key);
    return [{}];
  },

  async run({ key, feeds, runs }, parts) {
    const session = sessions.get(key);
    // The package would pass over such an input in silence, and use its default.
    const unknown = Object.keys(feeds).find((name) => !session.inputNames.includes(name));
    if (unknown !== undefined) throw new Error(`it cannot be fed \`${unknown}\`, which has a default`);
    const tensors = mapped(feeds, (name, form) => decoded(name, form, parts));
    const seconds = [];
    while (seconds.length < runs) {
      const start = performance.now();
      await session.run(tensors);
      seconds.push((performance.now() - start) / 1000);
    }
    if (runs) return [{ seconds }];
    const results = [];
    const outputs = mapped(await session.run(tensors), (_, tensor) => encoded(tensor, results));
    return [{ outputs }, ...results];
  },
};

// Each part gets a buffer of its own, which is aligned for any type.
function read(size) {
  const bytes = new Uint8Array(size);
  for (let done = 0; done < size; ) {
    const count = fs.readSync(0, bytes, done, Math.min(size - done, 1 << 30));
    if (!count) process.exit(0);
    done += count;
  }
  return bytes;
}

function write(bytes) {
  for (let done = 0; done < bytes.length; ) done += fs.writeSync(1, bytes, done);
}

const readLength = () => Number(new DataView(read(8).buffer).getBigUint64(0, true));

function writeLength(length) {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(length));
  write(bytes);
}

function complaint(error) {
  // A build without exception handling throws the address of the C++ exception.
  if (typeof error === "number") return { error: "it raised an error, and gives no reason" };
  return { error: error.message ?? String(error), is_fatal: error instanceof WebAssembly.RuntimeError };
}

async function serve() {
  for (;;) {
    const [head, ...parts] = Array.from({ length: readLength() }, () => read(readLength()));
    const request = JSON.parse(Buffer.from(head.buffer).toString());
    const [answer, ...results] = await METHODS[request.method](request, parts).catch((e) => [complaint(e)]);
    writeLength(1 + results.length);
    for (const part of [Buffer.from(JSON.stringify(answer)), ...results]) {
      writeLength(part.length);
      write(part);
    }
  }
}

serve();
