// Why a pod's container does not run, with likely secrets hidden, in a form that is the same at every restart.
import type { PodFailure } from '../../wire/index.ts';
import { defined, type JsonObject, objectOf, objectsOf, textOf } from '../json.ts';

/** The kubelet keeps no more of a termination message. */
const READ_LENGTH = 4096;
const MESSAGE_LENGTH = 300;
const HIDDEN = '[hidden]';

const ERROR_LINE = /fatal|panic|error|fail|cannot|unable|^[EF]\d{4} /i;
/** A container that waits for these reasons has nothing of its own to say. */
const MERELY_WAITING = /^(CrashLoopBackOff|PodInitializing|ContainerCreating)$/;

/** Timestamps, process ids, source ports and container ids differ at every restart. */
const CHANGING = [
  /^[IWEF]\d{4} [\d:.]+ +\d+ [\w.-]+:\d+\] /,
  /(?:\b(?:time|ts)="?)?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+(?:Z|[+-]\d\d:?\d\d)?"?/g,
  /\[\d+\]/g,
  /:\d+(?=->)/g,
  /\b[\da-f]{64}\b/g,
];

const SECRET_WORD = /token|pass|pwd|secret|key|credential|auth|psk|bgp_peers/.source;
/** A word up to the @ of `user:password@`. An image's `name:tag@sha256:` is not one. */
const LOGIN = /(?<!\S)[^\s:]*:\S+@(?!sha256:)/.source;

const SECRETS: [RegExp, string][] = [
  // Hiding this login alone would also hide the sign that the rest of the line is secret.
  [new RegExp(`(?<!\\S)(?=\\S*(?:${SECRET_WORD}|\\{))${LOGIN}.*`, 'is'), HIDDEN],
  [new RegExp(LOGIN, 'g'), `${HIDDEN}@`],
  // A program may quote its whole configuration.
  [/\{.*/s, '{…}'],
  // A secret can follow its name in any syntax, so the line ends at the name.
  [new RegExp(`((?:${SECRET_WORD})[a-z_]*)[^a-z_].*`, 'is'), `$1 ${HIDDEN}`],
  [/\?[^\s"]+/g, ''],
  [/\b(bearer|basic) +\S+/gi, `$1 ${HIDDEN}`],
  // JSON web tokens, AWS key ids, bootstrap tokens, and any long run of letters with digits among them.
  [/\beyJ[\w.-]+|\b(?:AKIA|ASIA)[A-Z\d]{16}\b|\b[a-z\d]{6}\.[a-z\d]{16}\b/g, HIDDEN],
  [/(?=[a-z+_]{0,80}\d)[\w+]{24,}[\w+/]*=*|[\w+/]{43}=/gi, HIDDEN],
];

/** A message may be the tail of a log. Its last line that speaks of an error is the one that ended the program. */
function trimMessage(raw: unknown): string | undefined {
  const lines = (textOf(raw) ?? '')
    .slice(-READ_LENGTH)
    .replace(/-----BEGIN.*?(?:-----END[^\n]*|$)/gs, HIDDEN)
    .split('\n')
    .filter((line) => line.trim() !== '');
  const line = lines.findLast((candidate) => ERROR_LINE.test(candidate)) ?? lines.at(-1) ?? '';
  const steady = CHANGING.reduce((text, pattern) => text.replace(pattern, ''), line.replace(/\p{Cc}/gu, ' '));
  const safe = SECRETS.reduce((text, [pattern, standIn]) => text.replace(pattern, standIn), steady);
  return [...safe.replace(/\s+/g, ' ').trim()].slice(0, MESSAGE_LENGTH).join('') || undefined;
}

function failureOf(container: JsonObject, init: true | undefined, withMessage: boolean): PodFailure[] {
  const state = objectOf(container.state);
  if (container.ready === true || (init && objectOf(state.terminated).exitCode === 0)) return [];
  const waiting = objectOf(state.waiting);
  const cannotStart = state.waiting && !MERELY_WAITING.test(textOf(waiting.reason) ?? 'ContainerCreating');
  // A crash loop passes through running, terminated and waiting. The last exit is the same in all three.
  const { reason, exitCode, message } = cannotStart
    ? waiting
    : objectOf(state.terminated ?? objectOf(container.lastState).terminated);
  if (reason === undefined && exitCode === undefined) return [];
  return [
    defined({
      container: textOf(container.name) ?? '',
      init,
      reason: textOf(reason)?.replace('ErrImagePull', 'ImagePullBackOff'),
      exitCode: Number.isSafeInteger(exitCode) ? Number(exitCode) : undefined,
      message: withMessage ? trimMessage(message) : undefined,
    }),
  ];
}

/** The first container that fails, since init containers hold up the rest. */
export function podFailureOf(status: JsonObject, withMessage: boolean): PodFailure | undefined {
  return [
    ...objectsOf(status.initContainerStatuses).flatMap((container) => failureOf(container, true, withMessage)),
    ...objectsOf(status.containerStatuses).flatMap((container) => failureOf(container, undefined, withMessage)),
  ][0];
}
