import { InvalidArgumentError, Option } from 'commander';

export interface JsonOption {
  json?: true;
}

export function jsonOption(): Option {
  return new Option('--json', 'print JSON instead');
}

export function clusterOption(): Option {
  return new Option('-c, --cluster <name>', "the cluster's name or id");
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Between two labels that were given as one argument, as in `env=prod,team=net`. */
const BETWEEN_LABELS = /[\s,;]+(?=[\w./-]+=)/;

type Label = [key: string, value: string];

function labelsIn(text: string): Label[] {
  const terms = text.trim().split(BETWEEN_LABELS);
  return terms.map((term) => {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(term) ?? [];
    if (key === undefined || value === undefined) throw new InvalidArgumentError('Give it as key=value.');
    return [key, value];
  });
}

function withLabel(labels: Record<string, string>, [key, value]: Label): Record<string, string> {
  if (Object.hasOwn(labels, key) && labels[key] !== value) {
    throw new InvalidArgumentError(`${key} is given twice, as ${labels[key]} and as ${value}. A label has one value.`);
  }
  return { ...labels, [key]: value };
}

function collectLabel(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  return labelsIn(text).reduce(withLabel, earlier);
}

export type LabelChoices = Record<string, string[]>;

function withChoice(choices: LabelChoices, [key, value]: Label): LabelChoices {
  return { ...choices, [key]: collect(value, Object.hasOwn(choices, key) ? choices[key] : []) };
}

/** For a flag that takes several values for one label. */
export function collectChoice(text: string, earlier: LabelChoices = {}): LabelChoices {
  return labelsIn(text).reduce(withChoice, earlier);
}

export function labelOption(meaning: string): Option {
  return new Option('-l, --label <key=value>', `${meaning}; may be repeated`).argParser(collectLabel);
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above zero.');
  return Number(text);
}

/** The end of the help of a command that calls the API. */
export function remoteHelp(...examples: string[]): string {
  const lines = examples.map((example) => `  podpath ${example}`).join('\n');
  return `\nNeeds PODPATH_KEY or \`podpath login\`, and PODPATH_URL unless the service is on this machine.\n\nExamples:\n${lines}`;
}
