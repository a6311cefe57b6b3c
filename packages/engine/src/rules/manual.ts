import { listOf } from '../view/index.ts';
import { RULE_GROUPS, ruleCatalogue } from './catalogue.ts';
import { KNOWN_BAD_VERSIONS } from './general/versions.ts';
import type { RuleMetadata } from './rule.ts';

const INTRODUCTION = `# Rules

<!-- Written by \`npm run snapshots\` from the rules' own metadata. Edit the rule, not this page. -->

Each finding names one of these rules. Where several fit one failure, podpath reports the deepest, whose fix would clear
the others, and folds them into its evidence. A setting that is seen to be wrong beats an inference from probes, which
beats a version match. Passing probes overrule a theory: a wrong setting with traffic flowing is at most \`info\`.

A finding's \`nodes\` are those at fault; its \`impact\` lists those that suffer. A rule does not run without the facts that it
needs, and answers from whichever of the others were collected. Where one is missing, \`notChecked\` says how to collect it.`;

const code = (text: string): string => `\`${text}\``;
const all = (items: readonly string[]): string => listOf(items.map(code), items.length);

function sectionOf(rule: RuleMetadata): string[] {
  const [needs = [], uses = []] = [rule.needs, rule.uses].map((facts) => [
    ...(facts?.node ?? []),
    ...(facts?.cluster ?? []),
  ]);
  const upgrades = rule.causedByUpgradeOf;
  const details = [
    `- **Fix:** ${rule.remedy}`,
    ...(needs.length > 0 ? [`- **Needs:** ${all(needs)}.`] : []),
    ...(uses.length > 0 ? [`- **Reads, where collected:** ${all(uses)}.`] : []),
    ...(upgrades.length > 0 ? [`- **Can follow an upgrade of:** ${all(upgrades)}.`] : []),
    ...(rule.lookAlikes.length > 0 ? ['- **Does not fire for:**'] : []),
    ...rule.lookAlikes.map((lookAlike) => `  - ${lookAlike}`),
  ];
  return [`### ${rule.id}`, `**${rule.title}.** ${rule.firesWhen}`, details.join('\n')];
}

function versionTable(): string {
  const rows = KNOWN_BAD_VERSIONS.map(({ name, symptom, good, sources }) => {
    const links = sources.map((source, index) => `[${index + 1}](${source})`).join(', ');
    return `| ${name} | ${symptom} | ${good} | ${links} |`;
  });
  return ['| Version | Symptom | Good | Sources |', '|---|---|---|---|', ...rows].join('\n');
}

/** The text of `docs/rules.md`. */
export function rulesManual(): string {
  const groups = Object.entries(RULE_GROUPS).map(([group, title]) => ({
    title,
    rules: ruleCatalogue.filter((rule) => rule.group === group),
  }));
  const contents = groups.map(({ title, rules }) => {
    return `| ${title} | ${rules.map(({ id }) => `[${id}](#${id})`).join(', ')} |`;
  });
  const blocks = [
    INTRODUCTION,
    ['| Group | Rules |', '|---|---|', ...contents].join('\n'),
    ...groups.flatMap(({ title, rules }) => [`## ${title}`, ...rules.flatMap(sectionOf)]),
    '## Versions with known faults',
    'These come from public reports, and none was reproduced. To add one, edit\n`packages/engine/src/rules/general/known-bad-versions.json`; `versions.ts` beside it describes the fields.',
    versionTable(),
  ];
  return `${blocks.join('\n\n')}\n`;
}
