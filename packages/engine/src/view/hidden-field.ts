// The engine remembers work on a million facts and chunks. In `WeakMap`s, V8 settles which of them live while it holds
// the process still, for a second at 20,000 nodes. A private field on the object itself costs the collector nothing
// extra, and is just as hidden from JSON, spreading and comparison.

export type HiddenField<Value> = Pick<WeakMap<object, Value>, 'get' | 'has'> & { set(key: object, value: Value): void };

/** The fields of a subclass go on whatever its base's constructor returns. */
class OnTarget {
  constructor(target: object) {
    // biome-ignore lint/correctness/noConstructorReturn: this is how a private field gets onto another object.
    return target;
  }
}

/** Works like a `WeakMap`, except that a value lasts as long as its key even if the field is no longer used. */
export function hiddenField<Value>(): HiddenField<Value> {
  class Field extends OnTarget {
    #value: Value | undefined;

    static has(key: object): boolean {
      return #value in key;
    }

    static get(key: object): Value | undefined {
      return #value in key ? key.#value : undefined;
    }

    static set(key: object, value: Value): void {
      if (#value in key) key.#value = value;
      else if (Object.isExtensible(key)) new Field(key).#value = value;
    }
  }
  return Field;
}
