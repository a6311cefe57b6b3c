import { monotonic } from '../support/time.ts';
import { dnsQuery, isGoodAnswer, responseCode } from './dns.ts';
import { newNonce, openReply, sealRequest } from './message.ts';
import { ping } from './ping.ts';
import type { Identity, Job, Outcome, Target } from './target.ts';
import { type Attempt, overTcp, overUdp } from './transport.ts';
import { vxlanFrame } from './vxlan.ts';

/** Two round trips across the world, which a TCP probe needs, take about 700 ms. */
const ATTEMPT_TIMEOUT_MS = 1000;
const LATE_MS = 100;
const MOST_PATIENCE_MS = 3000;
/** The least that the later tries of a burst are given, and all that a brief one gets. */
const SHORT_TIMEOUT_MS = 400;
const ANSWERS_TO_RECOVER = 3;
/**
 * A burst goes in waves. It waits a round trip after each of the first two, so that a path which works gets few tries.
 * The later ones are large, since on a busy node every wait for a timer takes long.
 */
const FIRST_WAVES = [1, 4];
const LATER_WAVE = 11;
const WAVE_GAP_MS = 50;
const UNKNOWN_RTT_MS = 100;
const MOST_RETRIES_PER_MS = 2;

/** The bursts of this process that are past their first waves. They share `MOST_RETRIES_PER_MS`. */
let fastBursts = 0;

function dnsAttempt(target: Target): Attempt {
  const query = dnsQuery(target.name ?? '');
  // A reply that missed the reverse NAT comes from the server's own address, and no resolver would take it.
  return overUdp(
    target,
    [query],
    (reply, sender) => sender === target.address && isGoodAnswer(target.kind, responseCode(query, reply)),
  );
}

function responderAttempt({ target, failing, wake }: Job, { node, key }: Identity): Attempt {
  const { kind, address, inner } = target;
  // Any probe pod may answer at a node port.
  const to = kind === 'nodeport' ? undefined : target.to;
  const nonce = newNonce();
  const request = sealRequest(key, { nonce, kind, from: node, to, address, failing, wake }, target.bytes);
  const accepts = (packet: Buffer): boolean => {
    const reply = openReply(key, packet);
    // Another network may use the same private address, so an answer from the wrong node is a failure.
    return reply?.nonce === nonce && (to === undefined || reply.node === to);
  };
  if (inner) return overUdp(target, [vxlanFrame(inner, request)]);
  if (kind === 'pod-udp' || kind === 'pod-large') return overUdp(target, [request], accepts);
  return overTcp(target, { request, accepts, pathOnly: kind === 'host' || to === node });
}

function attemptFor(job: Job, identity: Identity): Attempt {
  const { target } = job;
  if (target.name !== undefined) return dnsAttempt(target);
  // These two lead to servers that are not ours, which get a connection and no bytes.
  if (target.kind === 'egress' || target.kind === 'load-balancer') return overTcp(target, {});
  return responderAttempt(job, identity);
}

export interface Try {
  outcome: Promise<Outcome>;
  isConnected(): boolean;
  abandon(): void;
}

export function tryOnce(attempt: Attempt, timeoutMs = ATTEMPT_TIMEOUT_MS): Try {
  const startedAt = monotonic();
  let timer: NodeJS.Timeout | undefined;
  let connected = false;
  let resolve: (outcome: Outcome) => void;
  const outcome = new Promise<Outcome>((settle) => {
    resolve = settle;
  });
  const finish = (result: Outcome): void => {
    if (!timer) return;
    clearTimeout(timer);
    timer = undefined;
    release();
    resolve(result.passed ? { ...result, rttMicros: (monotonic() - startedAt) * 1000 } : result);
  };
  const { release } = attempt(
    (passed) => finish({ passed }),
    () => {
      connected = true;
    },
  );
  const wait = (): void => {
    const dueAt = monotonic() + timeoutMs;
    timer = setTimeout(() => {
      // This process was held up, so the probe may have left late, or its answer may be waiting to be read.
      if (monotonic() - dueAt > LATE_MS && dueAt - startedAt < MOST_PATIENCE_MS) wait();
      else setImmediate(() => finish(connected ? { passed: true, stalled: true } : { passed: false }));
    }, timeoutMs);
  };
  wait();
  return { outcome, isConnected: () => connected && timer !== undefined, abandon: () => finish({ passed: false }) };
}

function answersNeeded({ target, attempts, expectPass }: Job): number {
  // Nothing answers a tunnel frame, so all of them are sent.
  if (target.kind === 'tunnel') return attempts;
  return expectPass ? 1 : Math.min(attempts, ANSWERS_TO_RECOVER);
}

/** Sends up to `attempts` probes, overlapping, and stops once enough are answered. Sixty take about a second. */
export function runJob(job: Job, identity: Identity): Promise<Outcome> {
  const needed = answersNeeded(job);
  if (job.target.kind === 'pod-icmp') return ping(job.target.address, job.attempts, needed, job.brief);
  const pauseMs = Math.min(15 + 1.2 * (job.rttMs ?? UNKNOWN_RTT_MS), SHORT_TIMEOUT_MS);
  const endsAt = monotonic() + (job.brief ? 0 : ATTEMPT_TIMEOUT_MS);
  const tries: Try[] = [];
  let [finished, answered] = [0, 0];
  let waves = 0;
  let isFast = false;
  let next: NodeJS.Timeout | undefined;

  function stopSending(): void {
    clearTimeout(next);
    next = undefined;
    if (isFast) fastBursts--;
    isFast = false;
  }

  function gapMs(): number {
    if (waves <= FIRST_WAVES.length) return job.brief ? 0 : pauseMs;
    if (!isFast) [isFast, fastBursts] = [true, fastBursts + 1];
    return Math.max(WAVE_GAP_MS, (fastBursts * LATER_WAVE) / MOST_RETRIES_PER_MS);
  }

  return new Promise((resolve) => {
    let isOver = false;
    const onOutcome = (outcome: Outcome): void => {
      finished++;
      if (outcome.passed) answered++;
      if (isOver || (answered < needed && (next || finished < tries.length))) return;
      isOver = true;
      stopSending();
      for (const one of tries) one.abandon();
      resolve(answered >= needed ? outcome : { passed: false });
    };
    const start = (): void => {
      // A connection has proved the path. More of them would only burden a peer that is slow to answer.
      if (needed === 1 && tries.some((one) => one.isConnected())) {
        stopSending();
        return;
      }
      const timeoutMs = Math.max(endsAt - monotonic(), SHORT_TIMEOUT_MS, 2 * pauseMs);
      const size = Math.min(FIRST_WAVES[waves++] ?? LATER_WAVE, job.attempts - tries.length);
      for (let count = 0; count < size; count++) {
        const one = tryOnce(attemptFor(job, identity), timeoutMs);
        tries.push(one);
        void one.outcome.then(onOutcome);
      }
      if (tries.length < job.attempts) next = setTimeout(start, gapMs());
      else stopSending();
    };
    start();
  });
}
