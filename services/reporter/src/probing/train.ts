// A train is a run of counted tries on one path. Nothing is retried, so the share that gets no answer is the loss.
import { setTimeout } from 'node:timers/promises';
import { lateMs } from '../support/lateness.ts';
import { lowerQuartile } from '../support/statistics.ts';
import { atMost, monotonic, SECOND } from '../support/time.ts';
import { dnsQuery, isGoodAnswer, responseCode } from './dns.ts';
import { type Try, tryOnce } from './job.ts';
import { newNonce, openReply, sealRequest } from './message.ts';
import type { Flags, Identity, Target } from './target.ts';
import { type Attempt, overTcp, overUdp } from './transport.ts';

export interface Train extends Pick<Flags, 'doubt'> {
  target: Target;
  tries: number;
}

/**
 * Only the tries between the first answer and the last are counted. Silence at either end may be a path that broke or
 * mended, or a peer whose answers are late. Silence between two answers is loss, unless the peer's own socket overflowed.
 */
export interface TrainCounts {
  /** Of all the tries, counted or not. */
  answered: number;
  sent: number;
  lost: number;
  /** The most that were lost in a row. */
  longestGap: number;
  /** Absent if the responder keeps no count. */
  lostOutbound?: number;
  refused: number;
  rttMicros?: number;
  /** How late the timers of the sender and of the responder run. */
  ownLateMs: number;
  peerLateMs?: number;
}

export interface Answer {
  rttMicros: number;
  /** How many of the train's datagrams the responder had seen, this one included. */
  seen?: number;
  peerLateMs?: number;
  /** The responder's own socket has overflowed. */
  isPeerFull?: boolean;
  /** A DNS server answered with an error. */
  isRefusal?: boolean;
}

const SENDING_MS = SECOND;
const LONGEST_TRAIN_MS = 15 * SECOND;
/** A train ends only when no answer has come for this long, since a process that was held up finds them waiting. */
const SETTLE_MS = 20;
/** Datagrams to a responder that share a source port. Each port costs a conntrack entry, and may take another route. */
const DATAGRAMS_PER_FLOW = 4;

/** `answers` has a place for each try, in the order of sending. */
export function countTrain(answers: readonly (Answer | undefined)[], ownLateMs: number): TrainCounts {
  const [first, last] = [answers.findIndex(Boolean), answers.findLastIndex(Boolean)];
  const counted = answers.some((answer) => answer?.isPeerFull) ? [] : answers.slice(first + 1, Math.max(last, 0));
  const answered = answers.filter((answer) => answer !== undefined);
  const unanswered = counted.filter((answer) => !answer).length;
  const refused = counted.filter((answer) => answer?.isRefusal).length;
  let [gap, longestGap] = [0, 0];
  for (const answer of counted) {
    gap = answer && !answer.isRefusal ? 0 : gap + 1;
    longestGap = Math.max(longestGap, gap);
  }
  // The least and the most, since flows that take different routes may overtake each other.
  const seen = answered.flatMap((answer) => answer.seen ?? []);
  const arrived = Math.max(...seen) - Math.min(...seen);
  return {
    answered: answered.length,
    sent: counted.length,
    lost: unanswered + refused,
    longestGap,
    lostOutbound: seen.length > 0 ? Math.min(Math.max(last - first - arrived, 0), unanswered) : undefined,
    refused,
    rttMicros: lowerQuartile(answered.map(({ rttMicros }) => rttMicros)),
    ownLateMs,
    peerLateMs: answered.at(-1)?.peerLateMs,
  };
}

/** Tries that share a socket. Each that is answered calls back with its place among them. */
type Flow = (size: number, note: (place: number, answer?: Omit<Answer, 'rttMicros'>) => void) => Attempt;

function datagramFlow({ target, doubt }: Train, { node, key }: Identity): Flow {
  const { kind, to, address } = target;
  const train = newNonce();
  return (size, note) => {
    const nonces = Array.from({ length: size }, newNonce);
    const requests = nonces.map((nonce) => sealRequest(key, { nonce, kind, from: node, to, address, train, doubt }));
    const waiting = new Set(nonces);
    return overUdp(target, requests, (packet) => {
      const reply = openReply(key, packet);
      if (!reply || reply.node !== to || !waiting.delete(reply.nonce)) return false;
      note(nonces.indexOf(reply.nonce), { seen: reply.seen, peerLateMs: reply.lateMs, isPeerFull: reply.full });
      return waiting.size === 0;
    });
  };
}

function queryFlow({ target }: Train): Flow {
  return (_, note) => {
    const query = dnsQuery(target.name ?? '');
    return overUdp(target, [query], (reply, sender) => {
      const code = sender === target.address ? responseCode(query, reply) : undefined;
      if (code !== undefined) note(0, { isRefusal: !isGoodAnswer(target.kind, code) });
      return code !== undefined;
    });
  };
}

/** The kernel repeats a lost SYN only after a second, so an earlier connection is one packet each way. */
function connectionFlow({ target }: Train): Flow {
  return (_, note) => (settle, onConnected) => {
    const startedAt = monotonic();
    const attempt = overTcp(target, {});
    return attempt((passed) => {
      if (passed && monotonic() - startedAt < SECOND) note(0);
      settle(passed);
    }, onConnected);
  };
}

function flowOf(train: Train, identity: Identity): { flow: Flow; size: number } {
  const { kind, name } = train.target;
  if (name !== undefined) return { flow: queryFlow(train), size: 1 };
  if (kind === 'pod-udp' || kind === 'host') return { flow: datagramFlow(train, identity), size: DATAGRAMS_PER_FLOW };
  return { flow: connectionFlow(train), size: 1 };
}

/** Takes a second, and another if an answer is missing. */
export async function runTrain(train: Train, identity: Identity): Promise<TrainCounts> {
  const { flow, size } = flowOf(train, identity);
  const flows = Math.ceil(train.tries / size);
  const answers: (Answer | undefined)[] = Array.from({ length: flows * size });
  const open: Try[] = [];
  let arrivals = 0;
  const startedAt = monotonic();
  // A node that is short of CPU sends fewer, and no later.
  for (let index = 0; index < flows && monotonic() - startedAt < 3 * SENDING_MS; index++) {
    // Uneven, so that trains which leave together do not queue behind each other.
    await setTimeout((SENDING_MS / flows) * (0.5 + Math.random()));
    const attempt = flow(size, (place, answer) => {
      arrivals++;
      answers[index * size + place] = { ...answer, rttMicros: (monotonic() - sentAt) * 1000 };
    });
    const sentAt = monotonic();
    open.push(tryOnce(attempt, LONGEST_TRAIN_MS));
  }
  // Every socket listens to the end. Had an early one given up, a late answer would be missed between two that came.
  await atMost(SECOND, Promise.all(open.map(({ outcome }) => outcome)));
  for (let seen = -1; seen < arrivals; await setTimeout(SETTLE_MS)) seen = arrivals;
  for (const one of open) one.abandon();
  return countTrain(answers, lateMs());
}
