import type { UseMutationResult } from '@tanstack/react-query';
import { type ComponentProps, type ReactNode, useId } from 'react';
import { Failure } from './states.tsx';

/** A form's values by name, trimmed. What was left blank is absent. */
export type Values = Record<string, string | undefined>;

interface FormProps {
  action: UseMutationResult<unknown, Error, Values>;
  submit: string;
  danger?: boolean;
  cancel?(): void;
  children: ReactNode;
}

function valuesOf(form: HTMLFormElement): Values {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim() || undefined]));
}

export function Form({ action, submit, danger, cancel, children }: FormProps): ReactNode {
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        if (!action.isPending) action.mutate(valuesOf(event.currentTarget));
      }}
    >
      {children}
      <Failure error={action.error} />
      <div className="row">
        <button type="submit" className={danger ? 'danger' : 'primary'} aria-busy={action.isPending}>
          {submit}
        </button>
        {cancel && (
          <button type="button" onClick={cancel}>
            Cancel
          </button>
        )}
      </div>
    </form>
  );
}

export function Field({
  label,
  hint,
  ...input
}: { label: string; hint?: ReactNode } & ComponentProps<'input'>): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <input
        id={id}
        aria-describedby={hint ? `${id}-hint` : undefined}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        {...input}
      />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface SelectProps extends ComponentProps<'select'> {
  label: string;
  options: (readonly [value: string, text: string])[];
  /** In a toolbar, the label stands beside the choice. */
  inline?: boolean;
}

export function Select({ label, options, inline, ...select }: SelectProps): ReactNode {
  const id = useId();
  return (
    <div className={inline ? 'field inline' : 'field'}>
      <label htmlFor={id}>{label}</label>
      <select id={id} {...select}>
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

interface ChoicesProps<Choice extends string> {
  label: string;
  choices: readonly Choice[];
  chosen: Choice | undefined;
  choose(choice: Choice): void;
  show?(choice: Choice): ReactNode;
}

/** A row of buttons, of which one is pressed. */
export function Choices<Choice extends string>({
  label,
  choices,
  chosen,
  choose,
  show,
}: ChoicesProps<Choice>): ReactNode {
  return (
    <fieldset className="choices" aria-label={label}>
      {choices.map((choice) => (
        <button type="button" key={choice} aria-pressed={choice === chosen} onClick={() => choose(choice)}>
          {show?.(choice) ?? choice}
        </button>
      ))}
    </fieldset>
  );
}
