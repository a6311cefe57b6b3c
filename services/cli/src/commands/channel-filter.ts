// A channel's filter, as flags and as text.
import type { Channel } from '@podpath/api/types';
import type { Command } from 'commander';
import { collect, collectChoice, type LabelChoices, labelOption } from '../options.ts';
import { labelList } from '../output/table.ts';

type Filter = Channel['filter'];

export interface FilterOptions {
  label?: Record<string, string>;
  anyLabel?: LabelChoices;
  cluster?: string[];
  severity?: string[];
  rule?: string[];
  notLabel?: LabelChoices;
  notCluster?: string[];
  notRule?: string[];
  fallback?: true;
}

export function withFilterOptions(command: Command): Command {
  return command
    .addOption(labelOption('only clusters with this label'))
    .option(
      '--any-label <key=value>',
      'only clusters with one of the values given for this key; may be repeated',
      collectChoice,
    )
    .option('-c, --cluster <name>', 'only this cluster; may be repeated', collect)
    .option('--severity <severity>', 'only critical or warning; may be repeated', collect)
    .option('--rule <id>', 'only this rule; may be repeated', collect)
    .option('--not-label <key=value>', 'no cluster with this label; may be repeated', collectChoice)
    .option('--not-cluster <name>', 'not this cluster; may be repeated', collect)
    .option('--not-rule <id>', 'not this rule; may be repeated', collect)
    .option('--fallback', 'only what no other channel wants');
}

/** Each part that is given replaces that part of the old filter. */
export function filterOf(options: FilterOptions, old: Filter = {}): object {
  const exclude = {
    labels: options.notLabel ?? old.exclude?.labels,
    clusters: options.notCluster ?? old.exclude?.clusters,
    rules: options.notRule ?? old.exclude?.rules,
  };
  return {
    labels: options.label ?? old.labels,
    anyLabels: options.anyLabel ?? old.anyLabels,
    clusters: options.cluster ?? old.clusters,
    severities: options.severity ?? old.severities,
    rules: options.rule ?? old.rules,
    exclude: Object.values(exclude).some(Boolean) ? exclude : undefined,
    fallback: options.fallback ?? old.fallback,
  };
}

export function filterText({ labels, anyLabels, clusters, severities, rules, exclude = {}, fallback }: Filter): string {
  const choices = (values: LabelChoices = {}): string[] =>
    Object.entries(values).map(([key, any]) => `${key}=${any.join('|')}`);
  const excluded = [...choices(exclude.labels), ...(exclude.clusters ?? []), ...(exclude.rules ?? [])];
  const terms = [
    fallback && 'fallback',
    labelList(labels),
    ...choices(anyLabels),
    clusters?.join(),
    severities?.join(),
    rules?.join(),
  ];
  return [...terms, ...excluded.map((term) => `not:${term}`)].filter(Boolean).join(' ');
}
