// Like a real reporter's, each report is gzipped and has a connection of its own. This writes HTTP by hand, since
// node:http would take a large share of the cores that the service is being measured on.
import { connect } from 'node:net';
import { gzipSync } from 'node:zlib';
import type { Report } from '@podpath/snapshot/wire';

const TIMEOUT_MS = 15_000;

export interface Answer {
  /** 0 if the connection failed or timed out. */
  status: number;
  body: Record<string, unknown>;
  retryAfterMs: number;
}

const NO_ANSWER: Answer = { status: 0, body: {}, retryAfterMs: 0 };

/** With HTTP/1.0 the answer is never chunked, and ends with the connection. With 1.1 the connection is kept. */
export function requestBytes(token: string, report: Report, version = '1.0'): Buffer {
  const body = gzipSync(JSON.stringify(report));
  const head = [
    `POST /v1/reports HTTP/${version}`,
    'host: podpath',
    `authorization: Bearer ${token}`,
    'content-type: application/json',
    'content-encoding: gzip',
    `content-length: ${body.length}`,
  ];
  return Buffer.concat([Buffer.from(`${head.join('\r\n')}\r\n\r\n`), body]);
}

function parseAnswer(text: string): Answer {
  const bodyStart = text.indexOf('\r\n\r\n');
  const head = text.slice(0, bodyStart);
  try {
    const retryAfterMs = 1000 * Number(/^retry-after: (\d+)/im.exec(head)?.[1] ?? 0);
    return { status: Number(head.split(' ', 2)[1]), body: JSON.parse(text.slice(bodyStart)), retryAfterMs };
  } catch {
    return NO_ANSWER;
  }
}

export function exchange({ hostname, port }: URL, request: Buffer): Promise<Answer> {
  return new Promise((resolve) => {
    const parts: Buffer[] = [];
    const socket = connect({ host: hostname, port: Number(port), timeout: TIMEOUT_MS });
    socket.on('data', (part) => parts.push(part));
    socket.on('timeout', () => socket.destroy());
    socket.on('error', () => resolve(NO_ANSWER));
    socket.on('close', () => resolve(parseAnswer(Buffer.concat(parts).toString())));
    socket.write(request);
  });
}
