import type { Finding, Matrix, MatrixCell, MatrixReply } from '@podpath/api/types';
import { Grid3x3, ZoomOut } from 'lucide-react';
import { type ReactNode, useMemo } from 'react';
import { REFRESH_MS, useGet } from '../api/queries.ts';
import { useCluster } from '../cluster/context.ts';
import { useUrlState } from '../lib/url-state.ts';
import { count } from '../lib/words.ts';
import { StateIcon } from '../ui/badge.tsx';
import { Choices } from '../ui/form.tsx';
import { Card } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Band, formatSpan, type Grouping, gridOf, MOST_BANDS, parseSpan, sortNodes } from './grid.ts';
import { KIND_NAMES, KINDS, type Kind } from './kinds.ts';
import { Pair } from './pair.tsx';
import { Legend, Squares, sizeOf } from './squares.tsx';

/** Above this, only the kind that is shown is fetched, and less often. */
const MOST_NODES_FOR_ALL_KINDS = 100;

const GROUPINGS = ['node', 'zone', 'pool'] as const;
const NO_PAIR = { from: undefined, to: undefined };
const WHOLE_CLUSTER = { rows: undefined, columns: undefined, ...NO_PAIR };

function defaultGrouping({ nodes }: Matrix): Grouping {
  if (nodes.length <= MOST_BANDS) return 'node';
  return (['zone', 'pool'] as const).find((label) => new Set(nodes.map((node) => node[label])).size > 1) ?? 'node';
}

function tallyOf(probes: MatrixCell[]): string {
  const troubles = (['failing', 'lossy', 'slow'] as const)
    .map((trouble) => ({ trouble, amount: probes.filter(({ quality }) => quality === trouble).length }))
    .filter(({ amount }) => amount > 0)
    .map(({ trouble, amount }) => `${amount} of ${count(probes.length, 'probe')} ${trouble}`);
  return troubles.join(', ') || `${count(probes.length, 'probe')} passing`;
}

function KindMap({ matrix, kind, causes }: { matrix: Matrix; kind: Kind; causes: string }): ReactNode {
  const state = useUrlState();
  const grouping = state.oneOf('group', [defaultGrouping(matrix), ...GROUPINGS]);
  const nodes = useMemo(() => sortNodes(matrix.nodes, grouping), [matrix.nodes, grouping]);
  const probes = matrix.cells.filter((probe) => probe.kind === kind);
  if (probes.length === 0) return <Empty icon={Grid3x3} title={`No ${kind} probe has a result`} />;

  const [rows, columns, from, to] = ['rows', 'columns', 'from', 'to'].map(state.get);
  const grid = gridOf(nodes, probes, grouping, parseSpan(rows, nodes.length), parseSpan(columns, nodes.length));
  const nameAt = ({ start }: Band): string | undefined => nodes[start]?.name;
  const isGrouped = [...grid.rows, ...grid.columns].some((band) => sizeOf(band) > 1);

  function choose(row: Band, column: Band): void {
    if (sizeOf(row) * sizeOf(column) > 1) state.set({ rows: formatSpan(row), columns: formatSpan(column), ...NO_PAIR });
    else state.set({ from: nameAt(row), to: nameAt(column) }, { replace: true });
  }

  return (
    <>
      <div className="heat-layout">
        <Squares
          grid={grid}
          isChosen={(row, column) => nameAt(row) === from && nameAt(column) === to}
          choose={choose}
        />
        <div className="stack">
          <p>
            <b>{tallyOf(probes)}</b>
            <small>{KINDS[kind]}.</small>
          </p>
          <Choices
            label="Group by"
            choices={GROUPINGS}
            chosen={grouping}
            choose={(group) => state.set({ group, ...WHOLE_CLUSTER })}
            show={(choice) => `by ${choice}`}
          />
          {grouping !== 'node' && nodes.every((node) => node[grouping] === null) && (
            <small>No node has a {grouping} label.</small>
          )}
          <Legend />
          <small>
            {isGrouped
              ? 'A number counts failing probes. Choose a square to zoom in.'
              : "Choose a square to see its packet's path."}
          </small>
          {rows && (
            <button type="button" onClick={() => state.set(WHOLE_CLUSTER)}>
              <ZoomOut /> All {count(nodes.length, 'node')}
            </button>
          )}
        </div>
      </div>
      {from && (
        <Pair
          pair={{ kind, from, to }}
          probes={probes.filter((probe) => probe.from === from && probe.to === (to ?? null))}
          causes={causes}
        />
      )}
    </>
  );
}

export function HeatMap({ findings }: { findings: Finding[] }): ReactNode {
  const { cluster, api, at } = useCluster();
  const state = useUrlState();
  const examples = findings.flatMap(({ impact }) => impact.examples);
  const kind = state.oneOf<Kind>('kind', [examples[0]?.kind ?? 'pod', ...KIND_NAMES]);
  const isLarge = cluster.nodeCount > MOST_NODES_FOR_ALL_KINDS;
  const query = useGet<MatrixReply>(
    `${api}/matrix`,
    { at, kind: isLarge ? kind : undefined },
    isLarge ? 3 * REFRESH_MS : REFRESH_MS,
  );

  const { kinds = [] } = query.data ?? {};
  function markOf(choice: Kind): ReactNode {
    const tally = kinds.find((probed) => probed.kind === choice);
    // Without a finding, a probe that fails is only filtered or aimed at a spare address, and raises no alarm.
    if (tally?.failing && examples.length > 0) return <StateIcon state="failing" />;
    const trouble = (['lossy', 'slow'] as const).find((quality) => tally?.[quality]);
    return trouble && <StateIcon state={trouble} />;
  }
  return (
    <Card title="Probes">
      <Choices
        label="Kind of probe"
        choices={KIND_NAMES.filter((name) => name === kind || kinds.some((probed) => probed.kind === name))}
        chosen={kind}
        choose={(choice) => state.set({ kind: choice })}
        show={(choice) => (
          <>
            {choice} {markOf(choice)}
          </>
        )}
      />
      <Loaded query={query}>
        {(matrix) => (
          <KindMap matrix={matrix} kind={kind} causes={findings.map(({ rule, nodes }) => `${rule} ${nodes}`).join()} />
        )}
      </Loaded>
    </Card>
  );
}
