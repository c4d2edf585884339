/** A queue whose `shift` stays cheap at any length, which an array's does not. */
export class Fifo<Item> {
  #items: (Item | undefined)[] = []
  #head: number = 0

  get length(): number {
    return this.#items.length - this.#head
  }

  push(item: Item): void {
    this.#items.push(item)
  }

  peek(): Item | undefined {
    return this.#items[this.#head]
  }

  first(count: number): Item[] {
    return this.#items.slice(this.#head, this.#head + count) as Item[]
  }

  shift(): Item | undefined {
    if (this.length === 0) return undefined
    const item = this.#items[this.#head]
    this.#items[this.#head++] = undefined
    if (this.#head >= 1024 && this.#head >= this.length) {
      this.#items = this.#items.slice(this.#head)
      this.#head = 0
    }
    return item
  }

  takeAll(): Item[] {
    const all = this.#items.slice(this.#head) as Item[]
    this.#items = []
    this.#head = 0
    return all
  }
}
