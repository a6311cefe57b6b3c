import { cpus, loadavg, totalmem } from 'node:os';
import { resolve } from 'node:path';
import { Argument, Command } from 'commander';
import { type Benchmark, type Figure, meetsTarget, type Size } from './benchmark.ts';
import { BENCHMARKS } from './list.ts';

const digits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

function amountOf(figure: Figure | undefined): string {
  return figure ? `${digits.format(figure.value)} ${figure.unit}`.trim() : '';
}

function verdictOf(figure: Figure): string {
  const { target } = figure;
  if (!target) return '';
  const [sign, value] = 'atLeast' in target ? ['≥', target.atLeast] : ['≤', target.atMost];
  return `${sign} ${amountOf({ ...figure, value })}: ${meetsTarget(figure) ? 'met' : 'MISSED'}`;
}

/** Prints a Markdown table, and says whether every target was met. */
async function measure(benchmark: Benchmark, { share: onlyShare, baseline }: Partial<Size>): Promise<boolean> {
  const share = onlyShare ?? 1;
  const startedAt = Date.now();
  const loadBefore = loadavg()[0] ?? 0;
  console.log(`\n## ${benchmark.name}: ${benchmark.title}\n`);
  const tenth = benchmark.unsized || onlyShare ? [] : await benchmark.run({ share: 0.1, isSmoke: false, baseline });
  const figures = await benchmark.run({ share, isSmoke: false, baseline });
  console.log(`| Measure | A tenth | ${share === 1 ? 'Full size' : `× ${share}`} | Target |\n|---|--:|--:|---|`);
  for (const figure of figures) {
    const small = tenth.find(({ measure }) => measure === figure.measure);
    console.log(`| ${[figure.measure, amountOf(small), amountOf(figure), verdictOf(figure)].join(' | ')} |`);
  }
  const loads = [loadBefore, loadavg()[0] ?? 0].map((load) => load.toFixed(1)).join(' before and ');
  console.log(`\nIt took ${Math.round((Date.now() - startedAt) / 1000)} s. Load average: ${loads} after.`);
  return figures.every(meetsTarget);
}

const command = new Command('npm run bench --')
  .description('Measures podpath on a Postgres and a Redis of its own. Exits 1 if a target is missed.')
  .addArgument(new Argument('[name...]', 'by default, all').choices(BENCHMARKS.map(({ name }) => name)))
  .option('--share <number>', 'run only at this share of the full size', Number)
  .option('--baseline <file>', "another build's dist/podpath.js, whose CPU `fleet` compares", (file) => resolve(file))
  .parse();

const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`${cpus().length} × ${cpus()[0]?.model}, ${memory}, Node ${process.versions.node}`);
for (const benchmark of BENCHMARKS) {
  if (command.args.length > 0 && !command.args.includes(benchmark.name)) continue;
  if (!(await measure(benchmark, command.opts()))) process.exitCode = 1;
}
