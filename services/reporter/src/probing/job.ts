import { monotonic } from '../support/time.ts';
import { dnsQuery, NO_ERROR, NO_SUCH_NAME, responseCode } from './dns.ts';
import { openReply, sealRequest } from './message.ts';
import { ping } from './ping.ts';
import type { Identity, Job, Outcome, Target } from './target.ts';
import { type Attempt, overTcp, overUdp } from './transport.ts';
import { vxlanFrame } from './vxlan.ts';

/** Two round trips across the world, which a TCP probe needs, take about 700 ms. */
const ATTEMPT_TIMEOUT_MS = 1000;
const LATE_MS = 100;
const MOST_PATIENCE_MS = 3000;
/** Far enough apart that one full queue does not take a whole burst. */
const BURST_SPACING_MS = 200;

function dnsAttempt(target: Target): Attempt {
  const query = dnsQuery(target.name ?? '');
  // Only an upstream that was reached can say that an outside name does not exist.
  const good = target.kind === 'dns-upstream' ? [NO_ERROR, NO_SUCH_NAME] : [NO_ERROR];
  // A reply that missed the reverse NAT comes from the server's own address, and no resolver would take it.
  return overUdp(
    target,
    query,
    (reply, sender) => sender === target.address && good.includes(responseCode(query, reply) ?? -1),
  );
}

function responderAttempt({ target, failing, wake }: Job, { node, key }: Identity): Attempt {
  const { kind, address, inner } = target;
  // Any probe pod may answer at a node port.
  const to = kind === 'nodeport' ? undefined : target.to;
  const nonce = Math.random().toString(36).slice(2);
  const request = sealRequest(key, { nonce, kind, from: node, to, address, failing, wake }, target.bytes);
  const accepts = (packet: Buffer): boolean => {
    const reply = openReply(key, packet);
    // Another network may use the same private address, so an answer from the wrong node is a failure.
    return reply?.nonce === nonce && (to === undefined || reply.node === to);
  };
  if (inner) return overUdp(target, vxlanFrame(inner, request));
  if (kind === 'pod-udp' || kind === 'pod-large') return overUdp(target, request, accepts);
  return overTcp(target, { request, accepts, pathOnly: kind === 'host' || to === node });
}

function attemptFor(job: Job, identity: Identity): Attempt {
  const { target } = job;
  if (target.name !== undefined) return dnsAttempt(target);
  // These two lead to servers that are not ours, which get a connection and no bytes.
  if (target.kind === 'egress' || target.kind === 'load-balancer') return overTcp(target, {});
  return responderAttempt(job, identity);
}

function tryOnce(attempt: Attempt): Promise<Outcome> {
  return new Promise((resolve) => {
    const startedAt = monotonic();
    let timer: NodeJS.Timeout | undefined;
    const finish = (outcome: Outcome): void => {
      if (!timer) return;
      clearTimeout(timer);
      timer = undefined;
      release();
      resolve(outcome.passed ? { ...outcome, rttMicros: (monotonic() - startedAt) * 1000 } : outcome);
    };
    const { release, isConnected } = attempt((passed) => finish({ passed }));
    const wait = (): void => {
      const dueAt = monotonic() + ATTEMPT_TIMEOUT_MS;
      timer = setTimeout(() => {
        // This process was held up, so the probe may have left late, or its answer may be waiting to be read.
        if (monotonic() - dueAt > LATE_MS && dueAt - startedAt < MOST_PATIENCE_MS) wait();
        else finish(isConnected?.() ? { passed: true, stalled: true } : { passed: false });
      }, ATTEMPT_TIMEOUT_MS);
    };
    wait();
  });
}

/** Sends up to `attempts` probes, overlapping, and stops at the first that turns out as expected. */
export function runJob(job: Job, identity: Identity): Promise<Outcome> {
  if (job.target.kind === 'pod-icmp') return ping(job.target.address, job.attempts, job.expectPass ? 1 : job.attempts);
  return new Promise((resolve) => {
    let started = 0;
    let finished = 0;
    let next: NodeJS.Timeout | undefined;
    const start = async (): Promise<void> => {
      if (++started < job.attempts) next = setTimeout(start, BURST_SPACING_MS);
      const outcome = await tryOnce(attemptFor(job, identity));
      if (++finished < job.attempts && outcome.passed !== job.expectPass) return;
      clearTimeout(next);
      resolve(outcome);
    };
    void start();
  });
}
