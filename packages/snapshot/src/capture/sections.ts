// One file of `cluster/` may hold the output of several kubectl commands, with or without prompts between them.
import { ParseError } from '../parse/errors.ts';
import { isFailure, outputLines, PROMPT_LINE } from './pasted.ts';

export interface Section {
  format: 'json' | 'yaml' | 'table' | 'description' | 'failure';
  firstLine: number;
  lines: string[];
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

export function splitSections(text: string): Section[] {
  const sections: Section[] = [];
  let open: Section | undefined;
  const yamlKeys = new Set<string>();

  for (const [index, line] of outputLines(text).entries()) {
    if (line === '---' || line === '...' || (line === PROMPT_LINE && open?.format !== 'yaml')) {
      open = undefined;
      continue;
    }
    const format = formatStartedBy(line);
    const key = YAML_KEY.exec(line)?.[1] ?? '';
    if (format && !(open && continues(open, format, yamlKeys.has(key)))) {
      open = { format, firstLine: index + 1, lines: [] };
      sections.push(open);
      yamlKeys.clear();
    }
    yamlKeys.add(key);
    if (open) open.lines.push(line);
    else if (line !== '' && !line.startsWith('#')) {
      throw new ParseError('this is not JSON, YAML, a table with its header, or a description from kubectl', index + 1);
    }
  }
  return sections;
}
