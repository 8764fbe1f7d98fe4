<script setup lang="ts">
import remend from 'remend'
import { computed } from 'vue'
import { useFileAddress } from '../files'
import { type Block, blocks } from './parse'
import { render } from './render'

/** `folder` is where the text's relative paths start; `streaming` closes the marks that it has not closed yet. */
const { text, streaming, session, folder = '' } = defineProps<{ text: string; streaming?: boolean; session?: string; folder?: string }>()

const parsed = computed(() => blocks(streaming ? remend(text, { linkMode: 'text-only', katex: false }) : text))
const fileAddress = useFileAddress()
const locate = (path: string) => fileAddress(folder + path, session)
const OneBlock = (props: { block: Block }) => render(props.block.tokens, locate)
OneBlock.props = ['block']
</script>

<template>
  <div class="prose">
    <OneBlock v-for="(block, at) in parsed" :key="at" v-memo="[block.source, streaming]" :block />
  </div>
</template>
