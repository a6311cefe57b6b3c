// One try of one of the user's own targets, made as an application would make it: with the pod's resolver and search list.

import { ADDRCONFIG } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { connect, isIP } from 'node:net';
import type { CheckResult } from '@podpath/snapshot/wire';
import { codeOf } from '../support/log.ts';
import { atMost, SECOND } from '../support/time.ts';

export interface Check extends Pick<CheckResult, 'name' | 'type'> {
  host: string;
  port?: number;
  url?: string;
  /** The HTTP statuses that pass. By default, all below 500. */
  statuses?: number[];
  /** Do not verify the server's certificate. */
  insecure?: boolean;
  /** Connect to this, and look nothing up. */
  address?: string;
}

export interface CheckOutcome extends Pick<CheckResult, 'failure' | 'status'> {
  /** What the host's name stood for. */
  address?: string;
}

/** For the look-up, and again for the rest. The resolver repeats a lost query after 5 s, and TCP a lost SYN three times. */
const TIMEOUT_MS = 7.5 * SECOND;

/** A look-up cannot be cancelled, and holds one of a few threads. So a name has at most one under way. */
const lookups = new Map<string, Promise<string | undefined>>();

function resolveName(host: string): Promise<string | undefined> {
  const answer =
    lookups.get(host) ??
    lookup(host, { hints: ADDRCONFIG })
      .then(({ address }) => address)
      .catch(() => undefined)
      .finally(() => lookups.delete(host));
  lookups.set(host, answer);
  return atMost(TIMEOUT_MS, answer);
}

function failureOf(error: unknown): string {
  const code = codeOf(error) ?? '';
  if (code === 'ABORT_ERR' || code === 'ETIMEDOUT') return 'timeout';
  if (/^E(CONNREFUSED|CONNRESET|PIPE)$/.test(code)) return 'refused';
  if (/^E(HOSTUNREACH|NETUNREACH|ADDRNOTAVAIL|PERM|ACCES)$/.test(code)) return 'unreachable';
  return code.startsWith('HPE_') ? 'status' : 'tls';
}

function tryTcp({ port = 0 }: Check, address: string): Promise<CheckOutcome> {
  return new Promise((resolve) => {
    const socket = connect({ host: address, port, signal: AbortSignal.timeout(TIMEOUT_MS) }, () => {
      socket.destroy();
      resolve({});
    });
    socket.on('error', (error) => resolve({ failure: failureOf(error) }));
  });
}

/** A GET that follows no redirect and reads no body. */
async function tryHttp({ url = '', host, statuses, insecure }: Check, address: string): Promise<CheckOutcome> {
  // Loaded only when needed, since TLS costs the probe a megabyte.
  const { get } = url.startsWith('https:') ? await import('node:https') : await import('node:http');
  const options = {
    hostname: address,
    servername: isIP(host) ? '' : host,
    headers: { host: new URL(url).host, 'user-agent': 'podpath-check' },
    agent: false,
    rejectUnauthorized: !insecure,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  };
  return new Promise((resolve) => {
    const request = get(url, options, ({ statusCode: status = 0 }) => {
      request.destroy();
      resolve((statuses ? statuses.includes(status) : status < 500) ? {} : { failure: 'status', status });
    });
    request.on('error', (error) => resolve({ failure: failureOf(error) }));
  });
}

/** An outcome without a `failure` has passed. */
export async function runCheck(check: Check): Promise<CheckOutcome> {
  const address = check.address ?? (await resolveName(check.host));
  if (address === undefined) return { failure: 'lookup' };
  if (check.type === 'dns') return {};
  return { ...(await (check.type === 'tcp' ? tryTcp : tryHttp)(check, address)), address };
}
