import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { peek } from '../../core/chunks.js';
import { decoderFor, decodeText } from '../../core/encoding.js';
import { LogReader } from '../../core/logs/index.js';
import { Fault, systemReason, UsageFault } from '../../core/finding.js';
import { unreadable } from '../../remote/system-files.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';

const HEAD_BYTES = 8192;
/** Only the first line counts, since a power cut leaves runs of zeros in the middle of a real log. */
// eslint-disable-next-line no-control-regex
const BINARY = /^[^\n]*[\0-\x06]/;
const EXPORT = 'Export a journal as text with "journalctl -u UNIT --no-pager", as root.';

export async function doctorLog(output: Output, file: string): Promise<number> {
  const name = file === '-' ? 'standard input' : file;
  if (file === '-' && process.stdin.isTTY) output.note('Paste the log, then press Ctrl-D on an empty line.');
  const reader = new LogReader();
  try {
    for await (const text of textOf(file === '-' ? process.stdin : createReadStream(file), name)) reader.write(text);
  } catch (thrown) {
    if (thrown instanceof Fault) throw thrown;
    const remedy = 'Check that the path is a whole file that you may read, or pass "-" and pipe the log in.';
    throw unreadable(name, systemReason(thrown), remedy);
  }
  const { findings, troubled } = reader.end();
  if (!findings.length) throw UsageFault.of('empty-log', `${name} is empty`, EXPORT);
  output.result({ findings, recommended: null }, () => output.findings(findings));
  return troubled ? EXIT.failed : EXIT.done;
}

async function* textOf(source: AsyncIterable<Buffer>, name: string): AsyncGenerator<string> {
  const start = (stream: AsyncIterable<Buffer>) => peek(stream[Symbol.asyncIterator](), HEAD_BYTES);
  let [head, bytes] = await start(source);
  // Reading from the pipeline's end throws whatever went wrong in it.
  if (head[0] === 0x1f && head[1] === 0x8b) [head, bytes] = await start(pipeline(bytes, createGunzip(), () => {}));
  const decoder = decoderFor(head);
  const isBinary = BINARY.test(decodeText(head.subarray(0, HEAD_BYTES)));
  // Throwing from within the loop closes the source.
  for await (const chunk of bytes) {
    if (isBinary) {
      const remedy = `${EXPORT} Unpack an archive first, and save UTF-16 with a byte-order mark. For an etcd snapshot, use "requorum snapshots inspect".`;
      throw UsageFault.of('binary-log', `${name} is binary, not a text log`, remedy);
    }
    yield decoder.decode(chunk, { stream: true });
  }
}
