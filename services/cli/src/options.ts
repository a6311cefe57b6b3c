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

function collectLabel(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined || value === undefined) throw new InvalidArgumentError('Give it as key=value.');
  return { ...earlier, [key]: value };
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
  return `\nNeeds PODPATH_KEY, and PODPATH_URL unless the service is on this machine.\n\nExamples:\n${lines}`;
}
