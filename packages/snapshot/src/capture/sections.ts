// One file of `cluster/` may hold the output of several kubectl commands, with or without prompts between them.
import { ParseError } from '../parse/errors.ts';
import { type Command, namespaceOf, selectsSome } from './command.ts';
import { headerAbove } from './headers.ts';
import { commandsIn, isFailure, outputLines, PROMPT_LINE } from './pasted.ts';

export interface Section {
  format: 'json' | 'yaml' | 'table' | 'description' | 'failure';
  firstLine: number;
  lines: string[];
  /** The one that its command named. */
  namespace?: string;
  /** It lists only some objects, so it proves none absent. */
  isPartial: boolean;
}

const YAML_KEY = /^([a-z]\w*):(?: |$)/;

function formatStartedBy(line: string): Section['format'] | undefined {
  if (/^[[{]/.test(line)) return 'json';
  if (!/^\w/.test(line)) return undefined;
  if (/^(?:NAMESPACE|NAME|LAST SEEN)\s+[A-Z]/.test(line)) return 'table';
  if (/^Name:\s/.test(line)) return 'description';
  if (isFailure(line) || line.startsWith('No resources found')) return 'failure';
  return YAML_KEY.test(line) ? 'yaml' : undefined;
}

/** Whether a line that could start a section is, after all, a part of the open one. */
function continues(section: Section, format: Section['format'], isRepeatedKey: boolean): boolean {
  if (section.format === 'json' && format !== 'table' && format !== 'description') {
    return !/[\]}]$/.test(section.lines.findLast((line) => line !== '') ?? '');
  }
  return section.format === 'yaml' && format === 'yaml' && !isRepeatedKey;
}

function openSection(format: Section['format'], firstLine: number, command: Command | undefined): Section {
  const namespace = command && namespaceOf(command.words);
  return { format, firstLine, lines: [], namespace, isPartial: command !== undefined && selectsSome(command) };
}

/** The header is put back above the first row, so the section starts one line earlier. */
function openHeaderless(header: string, firstRow: number, command: Command | undefined): Section {
  const section = openSection('table', firstRow - 1, command);
  return { ...section, lines: [header], isPartial: section.isPartial || !command?.words.includes('--no-headers') };
}

export function splitSections(text: string): Section[] {
  const sections: Section[] = [];
  let open: Section | undefined;
  const yamlKeys = new Set<string>();
  const commands = commandsIn(text);
  let command: Command | undefined;

  for (const [index, line] of outputLines(text).entries()) {
    command = commands.get(index) ?? command;
    if (line === '---' || line === '...' || (line === PROMPT_LINE && open?.format !== 'yaml')) {
      open = undefined;
      continue;
    }
    const format = formatStartedBy(line);
    const key = YAML_KEY.exec(line)?.[1] ?? '';
    if (format && !(open && continues(open, format, yamlKeys.has(key)))) {
      open = openSection(format, index + 1, command);
      sections.push(open);
      yamlKeys.clear();
    }
    const header = open ? undefined : headerAbove(line);
    if (header) {
      open = openHeaderless(header, index + 1, command);
      sections.push(open);
    }
    yamlKeys.add(key);
    if (open) open.lines.push(line);
    else if (line !== '' && !line.startsWith('#')) {
      throw new ParseError('this is not JSON, YAML, a table with its header, or a description from kubectl', index + 1);
    }
  }
  return sections;
}
