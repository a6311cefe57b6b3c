import type { Performance } from '@podpath/api/types';
import { ChartLine } from 'lucide-react';
import type { ReactNode } from 'react';
import { CartesianGrid, Line, LineChart, ReferenceLine, ResponsiveContainer, Tooltip, XAxis, YAxis } from 'recharts';
import { SLOW_REFRESH_MS, useGet } from '../api/queries.ts';
import { useCluster } from '../cluster/context.ts';
import { KIND_NAMES } from '../heat-map/kinds.ts';
import { useUrlState } from '../lib/url-state.ts';
import { milliseconds, moment, percent } from '../lib/words.ts';
import { Select } from '../ui/form.tsx';
import { Card } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { askedFrom, HOUR_MS, type Period } from './period.ts';

/** As wide as the names of the lanes above. */
const SCALE_WIDTH = 76;
const MOST_DOTTED_POINTS = 48;
const AXIS = { tick: { fill: 'var(--muted)' }, tickLine: false, axisLine: false };

type Hour = Performance['hours'][number];

interface ChartProps {
  title: string;
  hours: Hour[];
  measure: 'lossRatio' | 'latencyMs';
  format(value: number): string;
  /** The scale reaches at least this high, so that noise looks like noise. */
  leastTop: number;
  period: Period;
  /** When upgrades began. */
  marks: number[];
}

/** An hour without results is a gap in the line, and never a zero. */
function pointsOf({ hours, measure, period }: ChartProps): { time: number; value: number | null }[] {
  const byHour = new Map(hours.map((hour) => [Date.parse(hour.hour), hour[measure]]));
  const points = [];
  for (let time = Date.parse(askedFrom(period)); time <= period.to; time += HOUR_MS) {
    points.push({ time: Math.max(time, period.from), value: byHour.get(time) ?? null });
  }
  return points;
}

function Chart(props: ChartProps): ReactNode {
  const { title, format, leastTop, period, marks } = props;
  const points = pointsOf(props);
  const hasFewPoints = points.filter(({ value }) => value !== null).length <= MOST_DOTTED_POINTS;
  return (
    <figure>
      <figcaption className="eyebrow">{title}</figcaption>
      <div className="chart">
        <ResponsiveContainer>
          <LineChart
            data={points}
            syncId="timeline"
            margin={{ top: 8, right: 16 }}
            aria-label={`${title}, by the hour`}
          >
            <CartesianGrid vertical={false} stroke="var(--line)" />
            <XAxis
              {...AXIS}
              dataKey="time"
              minTickGap={24}
              type="number"
              domain={[period.from, period.to]}
              ticks={period.ticks}
              tickFormatter={period.label}
            />
            <YAxis
              {...AXIS}
              width={SCALE_WIDTH}
              tickCount={3}
              domain={[0, (top: number) => Math.max(top, leastTop)]}
              tickFormatter={format}
            />
            <Tooltip
              isAnimationActive={false}
              content={({ label, payload: [point] }) =>
                point && (
                  <p className="card chart-tip">
                    <b>{format(Number(point.value))}</b> in the hour from {moment(Number(label))}
                  </p>
                )
              }
            />
            {marks.map((time) => (
              <ReferenceLine key={time} x={time} stroke="var(--muted)" strokeDasharray="3 3" />
            ))}
            <Line
              dataKey="value"
              stroke="var(--accent)"
              strokeWidth={2}
              dot={hasFewPoints && { r: 2, fill: 'var(--accent)' }}
              isAnimationActive={false}
            />
          </LineChart>
        </ResponsiveContainer>
      </div>
    </figure>
  );
}

export function LossAndLatency({ period, marks }: Pick<ChartProps, 'period' | 'marks'>): ReactNode {
  const state = useUrlState();
  const kind = state.oneOf('kind', ['pod', ...KIND_NAMES]);
  const query = useGet<Performance>(`${useCluster().api}/performance`, { from: askedFrom(period) }, SLOW_REFRESH_MS);
  const picker = (
    <Select
      inline
      label="Probe"
      value={kind}
      options={KIND_NAMES.map((name) => [name, name])}
      onChange={(event) => state.set({ kind: event.target.value })}
    />
  );
  return (
    <Card title="Loss and latency" tools={picker}>
      <Loaded query={query}>
        {(performance) => {
          const hours = performance.hours.filter((hour) => hour.kind === kind && Date.parse(hour.hour) <= period.to);
          if (hours.length === 0) {
            return (
              <Empty icon={ChartLine} title={`No ${kind} probes were measured in this period`}>
                <p>Reporters send these figures when each hour ends. A pushed capture holds none.</p>
              </Empty>
            );
          }
          const shared = { hours, period, marks };
          return (
            <>
              <Chart {...shared} title="Loss" measure="lossRatio" format={percent} leastTop={0.01} />
              <Chart {...shared} title="Mean round trip" measure="latencyMs" format={milliseconds} leastTop={1} />
              {marks.length > 0 && <small>A dashed line marks the start of an upgrade.</small>}
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}
