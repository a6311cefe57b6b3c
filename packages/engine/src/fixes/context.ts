// Makes commands name a cluster's kubectl context, so that one pasted at 3 a.m. cannot reach another cluster.
//
// Rules write commands without a context, and findings are stored that way. The context is added as a finding is shown
// or sent, so changing it alters no incident and notifies nobody.
import type { Diagnosis, Finding, FixStep, NotChecked } from '../finding.ts';
import { quote } from './shell.ts';
import { commandsIn, type ShellWord } from './shell-words.ts';

type Context = string | null | undefined;

const CONTEXT_FLAGS = new Map([
  ['kubectl', '--context'],
  ['helm', '--kube-context'],
  ['cilium', '--context'],
]);

/** A program that runs the rest of its line, and what may stand between the two: options, numbers and assignments. */
const WRAPPER = /^(xargs|timeout|watch|time|env|sudo)$/;
const WRAPPER_ARGUMENT = /^(-|\d|\{\}$|\w+=)/;

/** Spans of prose that hold a command with arguments: between backticks, or from a colon to the end. */
const PROGRAMS = [...CONTEXT_FLAGS.keys()].join('|');
const CODE_SPAN = new RegExp(`(?<=\`)(?:${PROGRAMS}) [^\`]+(?=\`)`, 'g');
const CLOSING_COMMAND = new RegExp(`(?<=: )(?:${PROGRAMS}) [^\`]+$`);

export const MAX_CONTEXT_LENGTH = 512;

/** A control character would break the line on which a command is shown. */
export function isContextName(name: string): boolean {
  return name.length > 0 && name.length <= MAX_CONTEXT_LENGTH && !/\p{Cc}/u.test(name);
}

function programOf(words: readonly ShellWord[]): ShellWord | undefined {
  if (!WRAPPER.test(words[0]?.text ?? '')) return words[0];
  return words.find(({ text }) => !WRAPPER.test(text) && !WRAPPER_ARGUMENT.test(text));
}

export function commandInContext(line: string, context: string): string {
  const insertions = commandsIn(line).flatMap(({ words }) => {
    const program = programOf(words);
    const flag = program && CONTEXT_FLAGS.get(program.text);
    if (!flag) return [];
    const namesOne = words[words.indexOf(program) + 1]?.text.split('=')[0] === flag;
    return namesOne ? [] : [{ at: program.end, text: ` ${flag}=${quote(context)}` }];
  });
  return insertions
    .sort((a, b) => b.at - a.at)
    .reduce((edited, { at, text }) => edited.slice(0, at) + text + edited.slice(at), line);
}

function proseInContext(text: string, context: string, spans = CODE_SPAN): string {
  return text.replace(spans, (command) => commandInContext(command, context));
}

function stepInContext(step: FixStep, context: string): FixStep {
  // A node has a kubeconfig of its own, which does not know the operator's contexts.
  if (step.runOn === 'nodes') return step;
  const edit = (lines: string[]): string[] => lines.map((line) => commandInContext(line, context));
  return {
    ...step,
    title: proseInContext(step.title, context),
    commands: edit(step.commands),
    verify: proseInContext(step.verify, context),
    ...(step.undo ? { undo: edit(step.undo) } : {}),
  };
}

function gapInContext(gap: NotChecked, context: string): NotChecked {
  return { ...gap, collect: proseInContext(proseInContext(gap.collect, context, CLOSING_COMMAND), context) };
}

export function findingInContext(finding: Finding, context: Context): Finding {
  if (!context) return finding;
  const { fix, toConfirm } = finding;
  return {
    ...finding,
    ...(toConfirm ? { toConfirm: proseInContext(toConfirm, context) } : {}),
    fix: fix.map((step) => stepInContext(step, context)),
  };
}

export function diagnosisInContext<Shown extends Diagnosis>(diagnosis: Shown, context: Context): Shown {
  if (!context) return diagnosis;
  return {
    ...diagnosis,
    findings: diagnosis.findings.map((finding) => findingInContext(finding, context)),
    notChecked: diagnosis.notChecked.map((gap) => gapInContext(gap, context)),
  };
}
