<script setup lang="ts">
import { computed } from 'vue'
import { useRoute } from 'vue-router'
import { sessionKey } from '../router'
import ConversationView from './ConversationView.vue'
import NewChat from './NewChat.vue'

const route = useRoute()
const session = computed(() => route.params.name && sessionKey(String(route.params.name)))
</script>

<template>
  <ConversationView v-if="session" :key="session" :session />
  <NewChat v-else />
</template>
